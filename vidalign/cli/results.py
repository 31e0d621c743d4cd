"""`info` and `compact`."""

import sys
from collections import Counter
from contextlib import suppress
from typing import Annotated, Any

import typer

import vidalign
from vidalign.cli.shared import Folder, ResultFolder, counted, outdated, stoppable

LISTED = 50  # problems; the table `videos` has them all
COLUMNS = ["video", "status", "error", "frames", "duration", "tracks", "vidalign_version"]


def info(
    out: ResultFolder,
    verify: Annotated[bool, typer.Option("--verify", help="Read every file whole, and check every row.")] = False,
) -> None:
    """Say what a result holds, how it was made, and whether it is whole.

    Exit status 3 means that its files are damaged, or hold rows that no commit accounts for.
    """
    from vidalign.engine.progress import printable
    from vidalign.jobs.track.provenance import count_outdated
    from vidalign.store.layout import PEOPLE_FILE, PLACES_FILE
    from vidalign.store.salvage import LOST

    with stoppable("nothing was changed"):
        result = vidalign.Result(out)
        videos, damage = _readable_videos(result), result.damage(verify)
    lines = [f"{name:<16} {value}" for name, value in _facts(result, videos).items()]
    if count := count_outdated(result):
        lines.append(outdated(count))
    problems = [f"{video['video']}: {video['status']}: {video['error']}" for video in videos if video["error"]]
    lines += problems[:LISTED]
    if len(problems) > LISTED:
        lines.append(f"... and {len(problems) - LISTED:,} more, in the table `videos`")
    for file, cause, hit in damage:
        lines += [f"{file}: {cause}", *(f"  {video}" for video in hit)]
    has_lost_rows = any(video.error_code == LOST.code for video in result.catalog.videos.values())
    is_people_file = [file in (result.path / PEOPLE_FILE, result.path / PLACES_FILE) for file, _, _ in damage]
    if has_lost_rows or not all(is_people_file):
        lines.append("The result is damaged. Run the `vidalign track` command that made it again, to mend it.")
    if any(is_people_file):
        lines.append("The table `people` is damaged. Run `vidalign people` again, to make it anew.")
    is_damaged = has_lost_rows or bool(damage)
    if verify and not is_damaged:
        lines.append("Every file was read, and is sound.")
    print("\n".join(map(printable, lines)))
    if is_damaged:
        raise typer.Exit(3)


def _readable_videos(result: "vidalign.Result") -> list[dict[str, Any]]:
    videos = []
    for stem, names in result.catalog.by_part().items():
        part, rows = result.catalog.part(stem), {}
        try:
            rows = {row["video"]: row for group in part.row_groups("videos", COLUMNS) for row in group.to_pylist()}
        except vidalign.InputError:
            part.report_damage()
        videos += [rows[name] for name in names if name in rows]
    return sorted(videos, key=lambda video: video["video"])


def _facts(result: "vidalign.Result", videos: list[dict[str, Any]]) -> dict[str, object]:
    from vidalign.jobs.track.provenance import terms_of

    statuses = Counter(video["status"] for video in videos)
    frames, seconds, tracks = (sum(video[name] or 0 for video in videos) for name in ("frames", "duration", "tracks"))
    tally = ", ".join(f"{statuses[status]:,} {status}" for status in ("ok", "damaged", "failed"))
    return {
        "videos": f"{len(videos):,} ({tally})",
        "frames": f"{frames:,} ({seconds:,.1f} s)",
        "tracks": f"{tracks:,}",
        **_people_facts(result, tracks),
        **_correction_facts(result),
        "points": result.manifest.points,
        "root": result.catalog.find_root(None),
        "terms": terms_of(result.manifest).sentence,
        "format": result.manifest.format_version,
        "vidalign": ", ".join(sorted({str(video["vidalign_version"]) for video in videos})),
        **{name: "default" if value is None else value for name, value in result.manifest.settings.items()},
    }


def _people_facts(result: "vidalign.Result", tracks: int) -> dict[str, str]:
    from vidalign.sources.source import names_in
    from vidalign.store.layout import EMBEDDINGS

    facts = {}
    with suppress(vidalign.InputError):  # It is listed with the damage.
        if result.people_table is not None:
            rows = result.people_table.rows
            people, names = (len(rows[column].drop_null().unique()) for column in ("person", "name"))
            unclear = counted(rows["person"].null_count, "track")
            facts["people"] = f"{people:,} ({counted(names, 'name')}; {unclear} too unclear)"
            if len(rows) < tracks:
                facts["people"] += f"; run `vidalign people` for {counted(tracks - len(rows), 'more track')}"
    if names_in(result.path / EMBEDDINGS):
        facts["embeddings"] = f"biometric data, in {result.path / EMBEDDINGS}; the tables do not need it"
    return facts


def _correction_facts(result: "vidalign.Result") -> dict[str, str]:
    from vidalign.store.corrections import read_corrections

    with suppress(vidalign.VidalignError):  # It is listed with the damage.
        if found := read_corrections(result.path).rows["found"].to_pylist():
            lost = "" if all(found) else f" ({found.count(False):,} no longer found; see `vidalign correct`)"
            return {"corrections": f"{len(found):,}{lost}"}
    return {}


def compact(out: ResultFolder, output: Folder) -> None:
    """Copy a result into a few large files, in a folder or under s3://BUCKET/PREFIX."""
    from vidalign.errors import writing_to

    with stoppable("nothing was written"), writing_to(output):
        result = vidalign.compact_result(out, output)
    files = counted(len(result.catalog.by_part()), "file")
    print(f"{counted(len(result.videos), 'video')} in {files} a table.", file=sys.stderr)
