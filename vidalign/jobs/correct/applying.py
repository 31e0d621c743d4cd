"""Applies corrections to one video's rows: as they are made, after an undo, and after it is tracked anew."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from vidalign.jobs.correct import tracks
from vidalign.jobs.correct.edited import EditedVideo
from vidalign.store.boxes import Boxes
from vidalign.store.corrections import Correction
from vidalign.store.undo import Applied, Replaced

if TYPE_CHECKING:
    from vidalign.jobs.correct.footage import Footage

TO_TRACKS = {"drop": tracks.drop, "split": tracks.split, "join": tracks.join}


class VideoCorrections:
    def __init__(self, video: EditedVideo, footage: "Callable[[], Footage]") -> None:
        """`footage` is asked for only by corrections to points."""
        self.video, self.footage = video, footage
        self.applied: list[Applied] = []

    def take_as_applied(self, corrections: Sequence[Correction]) -> None:
        for correction in corrections:
            self.video.used_ids.update(correction.tracks)
            is_of_one_frame = correction.first_frame is not None and correction.first_frame == correction.last_frame
            if correction.action == "drop" and correction.found and is_of_one_frame:
                self.video.emptied.append(Boxes.unpacked(correction.places))

    def apply(self, correction: Correction, reserved: Collection[int] = ()) -> Applied:
        """`reserved` are the ids of tracks that corrections which are still to be applied have made before."""
        made = []

        def new_id() -> int:
            made.append(self.video.new_id(correction.new_track, reserved))
            return made[-1]

        touched = self._action(correction.action)(self.video, correction, new_id) if self._is_own(correction) else []
        correction = replace(correction, found=bool(touched), tracks=tuple(touched), new_track=next(iter(made), None))
        self.take_as_applied([correction])
        replaced = self.video.take_replaced() if touched else None
        if correction.points is not None:
            correction = replace(correction, added=self.video.added_by(replaced).packed() if replaced else b"")
        return Applied(correction, replaced)

    def replay(self, corrections: Sequence[Correction]) -> None:
        """On rows that have just been tracked. Their ids may be other ones, and the corrections then state those."""
        for correction in corrections:
            if correction.action == "drop" and self._is_own(correction):
                correction = replace(correction, places=tracks.widened_drop(self.video, correction))
            correction, replaced = self.apply(correction, _made_by(corrections))
            if correction.found and correction.track is not None:
                correction = replace(correction, track=correction.tracks[0])
            if correction.action == "join" and len(correction.tracks) > 1:
                correction = replace(correction, other_track=correction.tracks[1])
            self.applied.append(Applied(correction, replaced))

    def undo(self, in_force: Sequence[Correction], ids: Collection[int], read: Callable[[int], Replaced]) -> None:
        """The later corrections that may depend on these are taken back too, and applied again."""
        affected: list[Correction] = []
        touched: set[int] = set()
        for correction in in_force:
            is_drawn = correction.new_track is not None and correction.action != "split"
            may_depend = touched and (not correction.found or is_drawn or touched & set(correction.tracks))
            if correction.id in ids or may_depend:
                affected.append(correction)
                touched.update(correction.tracks)
        for correction in reversed(affected):
            if correction.found:
                self.video.restore(read(correction.id))
        self.video.used_ids = set(self.video.boxes.track.tolist())
        affected_ids = {one.id for one in affected}
        self.take_as_applied([one for one in in_force if one.id not in affected_ids])
        self.applied = [self.apply(one, _made_by(in_force)) for one in affected if one.id not in ids]

    def _is_own(self, correction: Correction) -> bool:
        return correction.fingerprint == self.video.info["fingerprint"]

    def _action(self, name: str) -> Callable[[EditedVideo, Correction, tracks.NewId], list[int]]:
        if name in TO_TRACKS:
            return TO_TRACKS[name]
        from vidalign.jobs.correct.points import place_points  # It loads the decoder and the kernels.

        return partial(place_points, self.footage())


def _made_by(corrections: Sequence[Correction]) -> set[int]:
    return {correction.new_track for correction in corrections if correction.new_track is not None}
