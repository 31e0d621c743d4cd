"""Tracking beside the last release: figures for docs/figures.md.

The release's figure is in brackets where it differs, and ▼ marks ours where it is worse.
"""

import argparse
import time
from dataclasses import replace

from bench import held_out
from bench.blinks import blinks
from bench.common import announce, chosen_parts, table
from bench.edits import bars, edits, hidden
from bench.figures import beside, is_worse
from bench.frames import Trial
from bench.hard_clips import hard, small_profiles
from bench.hard_faces import coverage, edges, far_frames, profiles, turned, yunet
from bench.known_motion import jumps, loop_filter, motion
from bench.real_clips import boxes, clips, strays
from bench.scripted import scenes
from bench.stills import faceless, held_poses, stills

GENERATED = motion, loop_filter, jumps, scenes  # of no real clip, so none is held out
OTHERS = stills, faceless, blinks, edits, hidden, bars, hard, small_profiles, profiles, coverage, yunet, turned, edges
OTHERS += held_poses, far_frames, clips, strays, boxes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    held_out.add_options(parser)
    parser.add_argument("--model", default="research", choices=["research", "open"])
    parser.add_argument("--peers", action="store_true", help="add MediaPipe's and dlib's figures")
    parts, options = chosen_parts(parser, *GENERATED, *OTHERS)
    if options.clips is held_out.Clips.HELD_OUT and not options.parts:
        parts = OTHERS
    trial, summary = Trial(False, options.model, options.clips, options.peers), []
    for part in parts:
        announce(part)
        started = time.process_time()
        ours, release = part(trial), part(replace(trial, is_release=True))
        pairs = {label: list(zip(cells, release.rows[label], strict=True)) for label, cells in ours.rows.items()}
        table(ours.header, [[label, *(beside(*pair) for pair in row)] for label, row in pairs.items()])
        worse = sum(is_worse(*pair) for row in pairs.values() for pair in row)
        summary.append([f"`{part.__name__}`", worse, round(time.process_time() - started)])
    table(["Part", "Figures that are worse", "CPU seconds"], summary)


if __name__ == "__main__":
    main()
