"""Rewrites a part with only what is sound in it. Its other videos are listed as failed, to be tracked again."""

import json
import shutil
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from vidalign.errors import InputError
from vidalign.sources.source import local_path, names_in
from vidalign.sources.state import FileState
from vidalign.store.catalog import Catalog
from vidalign.store.layout import SET_ASIDE, new_stem, table_file
from vidalign.store.manifest import Manifest
from vidalign.store.part import Inspection, Part, PartWriter
from vidalign.store.schema import TABLES
from vidalign.store.video_row import video_row

LOST = InputError("lost_rows", "its rows in the result were damaged or missing; run `vidalign track` again")
WAITING_FOR = "videos.json"  # beside a part that is set aside


class Salvage(NamedTuple):
    kept: int  # videos
    lost: list[str]


def salvage(
    part: Part,
    found: Inspection,
    catalog: Catalog,
    files: dict[str, Path],
    manifest: Manifest,
    leaving: Collection[str],
) -> Salvage:
    """Write the part to `files` in the manifest's format, less the leaving videos and those that other parts hold."""

    def stays(video: str) -> bool:
        committed = catalog.videos.get(video)
        return video not in leaving and (committed is None or committed.stem == part.stem)

    sound = {video: row for video, row in found.sound.items() if stays(video)}
    lost = sorted(filter(stays, found.hit))
    waiting_for = [*lost, *filter(stays, found.unlisted)]
    if waiting_for:
        _set_aside(part, waiting_for)
    with PartWriter(files, manifest) as writer:
        writer.copy(part, sound, past_damage=bool(found.damage))
        for video in lost:
            writer.add(video_row(video, FileState(), manifest.settings["model"], LOST, decoded=False), {})
    return Salvage(len(sound), lost)


def _set_aside(part: Part, videos: list[str]) -> None:
    """Should a video's source be gone, these files are all that is left of its rows."""
    out = Path(local_path(str(part.out)))
    folder = out / SET_ASIDE / new_stem()
    folder.mkdir(parents=True)
    (folder / WAITING_FOR).write_text(json.dumps(videos))
    for table in TABLES:
        if (file := table_file(out, table, part.stem)).exists():
            shutil.copyfile(file, folder / f"{table}.parquet")


def drop_mended(out: Path, catalog: Catalog) -> None:
    """Delete the parts that were set aside, once all of their videos have rows again."""
    for name in names_in(out / SET_ASIDE):
        folder = out / SET_ASIDE / name
        try:
            statuses = [catalog.videos[video].status for video in json.loads((folder / WAITING_FOR).read_bytes())]
        except (OSError, ValueError, TypeError, KeyError):
            continue
        if "failed" not in statuses:
            shutil.rmtree(folder, ignore_errors=True)
