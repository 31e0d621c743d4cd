"""Requests that are applied together: all of them, or if any is wrong, none."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from vidalign.errors import UsageError
from vidalign.geometry.arrays import PIXEL_STEPS, rounded
from vidalign.jobs.correct.applying import VideoCorrections
from vidalign.jobs.correct.in_force import InForce
from vidalign.jobs.correct.people_plan import PeoplePlan
from vidalign.jobs.correct.requests import Listed, WrongRequest, well_formed
from vidalign.jobs.correct.video_plan import VideoPlan
from vidalign.store.corrections import TO_PEOPLE, TO_ROWS, Correction, Corrections
from vidalign.store.identities import Identities
from vidalign.store.keys import digest
from vidalign.store.people import Digests, PeopleTable
from vidalign.store.schema import CORRECTED


class Batch:
    def __init__(
        self,
        corrections: Corrections,
        grouped: PeopleTable | None,
        digests: Digests,
        open_video: Callable[[str], VideoCorrections],
    ) -> None:
        """`open_video` raises WrongRequest for one that cannot be corrected."""
        self._corrections, self._open_video = corrections, open_video
        to_people = corrections.chosen(TO_PEOPLE)
        self._identities = Identities(grouped, to_people)
        persons = cache(
            lambda: set(Identities(grouped, to_people).table(digests).rows["person"].drop_null().to_pylist())
        )
        self._people = PeoplePlan(self._identities, persons)
        self.videos: dict[str, VideoPlan] = {}
        self.added: list[Correction] = []

    def add_all(self, listed: Sequence[Listed], problems: Sequence[str] = ()) -> None:
        """`problems` are those that reading the files has shown. Tracks are corrected first, and then people."""
        wrong: dict[int, str] = {}
        sound: dict[int, Listed] = {}
        for number, one in enumerate(listed):
            try:
                sound[number] = one._replace(request=well_formed(one.request))
            except WrongRequest as error:
                wrong[number] = str(error)
        of_video: dict[str | None, list[Listed]] = {}
        for one in sound.values():
            of_video.setdefault(one.request.video, []).append(one)
        in_force = InForce(self._corrections.chosen(videos=list(filter(None, of_video))))
        for number, (request, _, file) in sorted(sound.items(), key=lambda item: item[1].request.action in TO_PEOPLE):
            origin = file and f"{file} {digest(ascii(request))}"
            asked = Correction(**vars(request), id=self._corrections.next_id + len(self.added), origin=origin)
            try:
                if not (in_force.holds(asked) or self._people.is_so(request)):
                    correction = self._planned(asked, of_video[request.video], dry=bool(wrong or problems))
                    if correction is not None:
                        self.added.append(correction)
                        in_force.add(correction)
            except WrongRequest as error:
                if not in_force.was_asked(asked):
                    wrong[number] = str(error)
        if wrong or problems:
            lines = (": ".join(filter(None, [listed[number].place, wrong[number]])) for number in sorted(wrong))
            raise UsageError("\n".join([*problems, *lines]))

    def _planned(self, correction: Correction, of_video: list[Listed], dry: bool) -> Correction | None:
        """None if it changes nothing. With `dry`, points are only checked."""
        if correction.video is None:
            return self._people.add(correction)
        if correction.video not in self.videos:
            opened = self._open_video(correction.video)
            opened.take_as_applied(self._corrections.chosen(TO_ROWS, [correction.video]))
            self.videos[correction.video] = VideoPlan(opened, of_video, self._identities)
        plan = self.videos[correction.video]
        correction = plan.located(correction)
        if correction.action in TO_PEOPLE:
            return self._people.add(correction)
        if correction.points is not None and (dry or _has_these_points(plan.corrections, correction)):
            return None
        applied = plan.corrections.apply(correction)
        if applied.replaced is None or not applied.replaced.tracks:
            return None
        plan.corrections.applied.append(applied)
        return applied.correction


def _has_these_points(corrections: VideoCorrections, correction: Correction) -> bool:
    faces = corrections.video.faces(np.flatnonzero(corrections.video.boxes.frame == correction.frame))
    is_same = (faces.points == rounded(np.array(correction.points), PIXEL_STEPS)).all(axis=(1, 2))
    return bool((is_same & (faces.source == CORRECTED)).any())
