"""Tracking beside MediaPipe and dlib: the tables of docs/tracking.md."""

from bench.common import main
from bench.edits import edits, hidden
from bench.hard_faces import coverage, edges, far_frames, profiles, turned
from bench.known_motion import blinks, jumps, loop_filter, motion
from bench.real_clips import boxes, clips, strays
from bench.scripted import scenes

if __name__ == "__main__":
    synthetic = motion, loop_filter, jumps, scenes
    main(*synthetic, blinks, profiles, edits, hidden, coverage, turned, edges, far_frames, clips, strays, boxes)
