"""Decides which of all the videos' candidates become samples."""

import json
import math
from dataclasses import dataclass, field
from pathlib import Path

from vidalign.engine.progress import Problem
from vidalign.export.crops.choosing import NOT_LISTED
from vidalign.export.datasets.defaults import Limits
from vidalign.export.datasets.duplicates import find_duplicates
from vidalign.export.datasets.fingerprints import Fingerprint
from vidalign.export.datasets.parts import Split
from vidalign.export.datasets.samples import Row, list_name
from vidalign.export.datasets.texts import SubtitleTexts, Texts
from vidalign.jobs.summary import ClipTally
from vidalign.store.result import Result

UNSEEN = "not seen by `vidalign people`"


@dataclass
class Selection:
    samples: list[Row] = field(default_factory=list)
    left_out: list[Row] = field(default_factory=list)

    def leave_out(self, row: Row, cause: str) -> None:
        self.left_out.append(row | {"lost": {cause: row["duration"]}})

    def tally(self, wants_sound: bool) -> ClipTally:
        silent = sum(wants_sound and not row["has_sound"] for row in self.samples)
        tally = ClipTally(len(self.samples), sum(row["duration"] for row in self.samples), silent)
        for row in self.left_out:
            tally.lose(row["lost"])
        return tally

    def problems(self, result: Result) -> list[Problem]:
        videos = sorted({row["video"] for row in self.left_out if UNSEEN in row["lost"]})
        return [Problem(video, "failed", f"it has new faces; run `vidalign people {result.path}`") for video in videos]


def select(
    result: Result, cache: Path, videos: list[str], limits: Limits, split: Split, texts: Texts | None
) -> Selection:
    selection = Selection()
    grouped = {(row["video"], row["track"]) for row in result.table("people", ["video", "track"]).to_pylist()}
    for video in videos:
        people = result.people(video)
        for row in json.loads((cache / list_name(video)).read_bytes()):
            row["video"], (row["person"], row["name"]) = video, people.get(row["track"], (None, None))
            if texts is not None and row["segment"] is not None:
                row["listed"] = texts.values(video, row["segment"])
            if "lost" in row:
                if isinstance(texts, SubtitleTexts) and NOT_LISTED in row["lost"]:
                    row["lost"] = {"no subtitles": row["duration"]}
                selection.left_out.append(row)
            elif (row["mouth_visible"] or 0.0) < limits.min_mouth_visible:
                selection.leave_out(row, "mouth partly hidden")
            elif row["brightness"] < limits.min_brightness:
                selection.leave_out(row, "too dark")
            elif row["sharpness"] < limits.min_sharpness:
                selection.leave_out(row, "blurred")
            elif row["person"] is None and not split.only_part:  # It could be anybody, of any part.
                selection.leave_out(row, "person unclear" if (video, row["track"]) in grouped else UNSEEN)
            else:
                selection.samples.append(row)
    if not limits.keep_duplicates:
        _leave_out_duplicates(selection)
    tracks = {(row["video"], row["track"]): row["person"] for row in selection.samples}
    part_of = {} if split.only_part else split.assign(result, tracks)
    for row in selection.samples:
        row["part"] = split.only_part or part_of[row["person"]]
    return selection


def _leave_out_duplicates(selection: Selection) -> None:
    ranked = sorted(selection.samples, key=_worth, reverse=True)
    fingerprints = [Fingerprint.from_text(row.pop("fingerprint")) for row in ranked]
    originals = find_duplicates(fingerprints, [row["video"] for row in ranked])
    for copy, original in originals.items():
        selection.leave_out(ranked[copy] | {"duplicate_of": ranked[original]["video"]}, "duplicate")
    copies = {ranked[copy]["key"] for copy in originals}
    selection.samples = [row for row in selection.samples if row["key"] not in copies]


def _worth(row: Row) -> float:
    """Detail decides, since an enlarged copy has more pixels but shows no more. Size and length break near ties."""
    return math.log(row["detail"] + 1e-6) + 0.02 * math.log(row["face_size"] * row["duration"])
