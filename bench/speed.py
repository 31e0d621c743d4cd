"""Speed beside our own decoding, the last release and MediaPipe: figures for docs/figures.md.

The command and the API run as users call them: on every core, with no thread variables set. The command is given
several copies of a kind's files. Its start-up, which is what it takes for one second of video a core, is timed beside
it and taken off. The API and MediaPipe are timed warm.
"""

import argparse
import os
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from bench import footage, held_out, peers
from bench.common import announce, chosen_parts, clip, table
from bench.footage import CHECKS, KINDS, Kind
from bench.timing import CPU, WALL, cost_of, count_frames, decode, geometric_mean, least
from bench.versions import RELEASE, Version
from vidalign.engine.units import ONE_THREAD
from vidalign.geometry.arrays import Array

CORES = len(os.sched_getaffinity(0))
COPIES = 2 * CORES
VERSIONS = {"ours": Version(), "release": Version(RELEASE)}
Options = argparse.Namespace
Costs = dict[str, Array]


def _files(kind: Kind, options: Options) -> list[Path]:
    return [path for clips in options.clips.sets for path in kind(clips)]


def _kinds(options: Options, kinds: dict[Kind, str]) -> dict[Kind, str]:
    if options.kind:
        return {kind: label for kind, label in (KINDS | CHECKS).items() if kind.__name__ in options.kind}
    return kinds


def _warm(*versions: Version) -> None:
    """Compiles and loads the kernels."""
    for version in versions:
        version.call("time_files", [footage.one_second(), clip("stage_cuts_lowlight")], {})


def _commands(
    words: list[str], files: list[Path], copies: int, smallest: Path, others: dict[str, Callable], rounds: int
) -> Costs:
    """The costs of the others, and of each version's command for one copy of the files, without its start-up."""
    with tempfile.TemporaryDirectory() as folder:
        whole, start = footage.copied(files, copies, Path(folder, "whole")), Path(folder, "start")
        footage.copied([smallest], CORES, start)
        measures = {}
        for name, version in VERSIONS.items():
            measures[f"{name} start"] = partial(version.command, *words, start, "-o", "OUT")
            measures[f"{name} whole"] = partial(version.command, *words, whole, "-o", "OUT")
        costs = least(measures | others, rounds)
    return costs | {name: (costs[f"{name} whole"] - costs[f"{name} start"]) / copies for name in VERSIONS}


def _measure(files: list[Path], options: Options, is_check: bool) -> Costs:
    others = {"floor": partial(cost_of, decode, files, True)}
    if not is_check:
        others |= {f"{name} API": partial(one.call, "time_files", files, {}) for name, one in VERSIONS.items()}
        others |= {"peer": partial(peers.call, "time_mediapipe", files)} if options.peers else {}
    costs = _commands(["track"], files, CORES if is_check else COPIES, footage.one_second(), others, options.rounds)
    return dict.fromkeys(["peer", "ours API", "release API"], np.full(2, np.nan)) | costs


def _ratios(costs: Costs) -> list[float]:
    cpu = {name: cost[CPU] for name, cost in costs.items()}
    return [
        (cpu["ours"] - cpu["floor"]) / (cpu["release"] - cpu["floor"]),
        cpu["ours"] / cpu["floor"],
        *(cpu["peer"] / cpu[name] for name in VERSIONS),
        *(cpu[f"{name} API"] / cpu[name] for name in VERSIONS),
    ]


def track(options: Options) -> None:
    """`vidalign track` and `track_file` on each kind of footage."""
    _warm(*VERSIONS.values())
    kinds, measured, frames = _kinds(options, KINDS | CHECKS), {}, {}
    for kind, label in kinds.items():
        files = _files(kind, options)
        measured[label], frames[label] = _measure(files, options, kind in CHECKS), count_frames(files)
    columns = {"floor": "Our decoding", "ours": "Command", "release": "0.2's", "ours API": "`track_file`"}
    columns |= {"release API": "0.2's", "peer": "MediaPipe"}
    for clock, title in (CPU, "CPU"), (WALL, "Wall"):
        rows = [
            [label, frames[label], *(1000 * costs[name][clock] / frames[label] for name in columns)]
            for label, costs in measured.items()
        ]
        table([f"{title} ms a frame", "Frames", *columns.values()], rows)
    rows = [[label, *_ratios(costs)] for label, costs in measured.items()]
    if five := [row[1:] for row in rows if row[0] in KINDS.values()]:
        rows.insert(len(five), ["Geometric mean", *geometric_mean(five)])
    header = ["Beyond decoding, over 0.2's", "Over our decoding", "Speed over MediaPipe", "0.2's"]
    table(["CPU time", *header, "`track_file` over the command", "0.2's"], rows)
    starts = {name: np.min([costs[f"{name} start"] for costs in measured.values()], axis=0) for name in VERSIONS}
    table(
        [f"Start-up on {CORES} cores", "CPU seconds", "Wall"],
        [["Command", *starts["ours"]], ["0.2's", *starts["release"]]],
    )


def keyframes(options: Options) -> None:
    """`--keyframes` on 64 s of 1080p H.264 with sound, one face and a keyframe every 2 s, over bare decoding."""
    _warm(*VERSIONS.values())
    loops, short = 8, [footage.phone_1080p(clips) for clips in options.clips.sets]
    files, others = [footage.with_sound(path, loops) for path in short], {"bare": partial(cost_of, decode, short)}
    costs = _commands(["track", "--keyframes"], files, COPIES, footage.one_second(), others, options.rounds)
    table(["Cost over bare decoding", "0.2's"], [[costs[name][CPU] / loops / costs["bare"][CPU] for name in VERSIONS]])


def align(options: Options) -> None:
    """`vidalign align` on photos of 320 px with one face: CPU time."""
    files = footage.photos()
    others = {"peer": partial(peers.call, "time_mediapipe_photos", files)} if options.peers else {}
    costs = _commands(["align"], files, 2, files[0], others, options.rounds)
    ours, release, peer = (1000 * costs.get(name, [np.nan])[CPU] / len(files) for name in (*VERSIONS, "peer"))
    table(
        ["ms a photo", "0.2's", "MediaPipe", "Speed over MediaPipe", "0.2's"],
        [[ours, release, peer, peer / ours, peer / release]],
    )


def quick(options: Options) -> None:
    """For daily work: CPU ms a frame of a warm `track_file`. Libraries have one thread, as in the command's workers."""
    versions, rows = [Version(**ONE_THREAD), Version(RELEASE, **ONE_THREAD)], []
    _warm(*versions)
    for kind, label in _kinds(options, KINDS).items():
        files, seconds = _files(kind, options), np.zeros(3)
        for path in files:
            measures = {"floor": partial(cost_of, decode, [path], True)}
            measures |= {
                name: partial(one.call, "time_files", [path], {}) for name, one in zip(VERSIONS, versions, strict=True)
            }
            seconds += [cost[CPU] for cost in least(measures, options.rounds).values()]
        floor, ours, release = 1000 * seconds / count_frames(files)
        rows.append([label, floor, ours - floor, release - floor, (ours - floor) / (release - floor)])
    rows.append(["Geometric mean", *geometric_mean([row[1:] for row in rows])])
    table(["", "Our decoding", "Beyond it", "0.2's", "Ratio"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    held_out.add_options(parser)
    parser.add_argument("--kind", action="append", choices=[kind.__name__ for kind in KINDS | CHECKS])
    parser.add_argument("--no-peers", dest="peers", action="store_false")
    parser.add_argument("--rounds", type=int, help="the least counts; by default 2, and 1 for `quick`")
    parts, options = chosen_parts(parser, track, keyframes, align, quick)
    options.rounds = options.rounds or (1 if parts == [quick] else 2)
    for part in parts if options.parts else [track, keyframes, align]:
        announce(part)
        part(options)


if __name__ == "__main__":
    main()
