"""The tables that span videos: people, places and corrections. They change in the commit that changes a video."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pyarrow as pa

from vidalign.store.boxes import Boxes
from vidalign.store.catalog import Catalog
from vidalign.store.corrections import TO_PEOPLE, TO_ROWS, Correction, Corrections, by_video, write_corrections
from vidalign.store.identities import Identities
from vidalign.store.journal import Step
from vidalign.store.layout import CORRECTIONS_FILE, GROUPED_FILE, PEOPLE_FILE, PLACES_FILE, SPARE_CORRECTIONS_FILE
from vidalign.store.people import Digests, PeopleTable, in_order, still_true, write_people
from vidalign.store.places import NewTracks, followed, places_for, sound_places, write_places
from vidalign.store.staged import StagedVideo
from vidalign.store.workspace import Workspace

Write = Callable[[Path], None]


@dataclass
class AcrossVideos:
    corrections: Corrections
    grouped: PeopleTable | None  # as `vidalign people` made it
    places: pa.Table | None = None  # None if the stored ones stay

    def follow(self, catalog: Catalog, videos: list[StagedVideo]) -> None:
        """People and names follow their faces to the new tracks of videos that are about to be replaced."""
        by_name, schema = {video.row["video"]: video for video in videos}, catalog.manifest.schemas["landmarks"]
        failed = [name for name, video in by_name.items() if video.row["status"] == "failed"]
        updates = [replace(one, found=False) for one in self.corrections.chosen(TO_ROWS, failed)]
        for name, placed in by_video(self.corrections.chosen(TO_PEOPLE, by_name)).items():
            tracks = by_name[name].new_tracks(schema)
            updates += [_placed_anew(correction, tracks) for correction in placed]
        self.corrections = self.corrections.updated(updates)
        if self.grouped is None or not videos:
            return
        rows, grouping = self.grouped
        digests = {name: video.row.get("rows_digest") for name, video in by_name.items()}
        kept = still_true(rows, catalog.digests() | digests)
        unchanged, to_rows = (
            set(kept["video"].unique().to_pylist()),
            by_video(self.corrections.chosen(TO_ROWS, by_name)),
        )
        tracked = (
            tracks._replace(corrections=to_rows.get(name, ()))
            for name, video in by_name.items()
            if name not in unchanged and (tracks := video.new_tracks(schema))
        )
        if (places := sound_places(catalog.out)) is None:
            places = self.places = places_for(rows, catalog)
        rows = in_order([kept, *followed(self.grouped, places, tracked)])
        self.grouped = PeopleTable(rows, grouping._replace(names=list(self.grouped.names.items())))

    def files(self, digests: Digests) -> Iterator[tuple[str, Write | None]]:
        """What writes each file; None for one that must not be there. `digests` are of all videos."""
        people, to_people = self.grouped, self.corrections.chosen(TO_PEOPLE)
        if to_people:
            identities = Identities(self.grouped, to_people)
            people = identities.table(digests)
            now = zip(_with_found_people(identities, people), to_people, strict=True)
            self.corrections = self.corrections.updated(one for one, before in now if one is not before)
        if self.places is not None:
            yield PLACES_FILE, partial(write_places, places=self.places)
        yield GROUPED_FILE, partial(write_people, people=self.grouped) if self.grouped and to_people else None
        yield PEOPLE_FILE, partial(write_people, people=people) if people else None
        if self.corrections.next_id > Corrections().next_id:
            for file in SPARE_CORRECTIONS_FILE, CORRECTIONS_FILE:
                yield file, partial(write_corrections, corrections=self.corrections)

    def steps(self, out: Path, workspace: Workspace, digests: Digests) -> list[Step]:
        steps = []
        for name, write in self.files(digests):
            if write is not None:
                write(file := workspace.scratch_file())
                steps.append(Step(file, out / name))
            elif (out / name).exists():
                steps.append(Step(None, out / name))
        return steps


def _placed_anew(correction: Correction, video: NewTracks | None) -> Correction:
    if video is None or video.fingerprint != correction.fingerprint:
        return replace(correction, found=False, tracks=())
    tracks = video.boxes.tracks_at(Boxes.unpacked(correction.places))
    # The id that was given stays while it is that of the same face, so that its list is still seen to be in force.
    is_as_before = set(tracks) & set(correction.tracks) or not tracks
    track = correction.track if is_as_before else tracks[0]
    return replace(correction, found=bool(tracks), tracks=tuple(tracks), track=track)


def _with_found_people(identities: Identities, people: PeopleTable) -> Iterator[Correction]:
    """A correction to a person is found while that person has a track."""
    persons = set(people.rows["person"].unique().to_pylist())
    for correction in identities.corrections:
        if correction.video is None and correction.person is not None:
            correction = replace(correction, found=identities.present(correction.person) in persons)
        yield correction
