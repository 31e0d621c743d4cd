"""Tracking beside MediaPipe and dlib: the tables of docs/tracking.md."""

from bench.common import main
from bench.known_motion import blinks, jumps, loop_filter, motion
from bench.real_clips import boxes, clips, strays
from bench.scripted import scenes

if __name__ == "__main__":
    main(motion, loop_filter, blinks, jumps, scenes, clips, strays, boxes)
