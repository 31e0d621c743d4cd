"""What the benchmarks ask of a version of vidalign. It uses only the public API, so the release can run it too.

As a program, it answers pickled calls from its standard input.
"""

import pickle
import sys
import time

import numpy as np

import vidalign


def _plain(parts, frames, shots):
    columns = {name: np.concatenate([vars(part)[name] for part in parts]) for name in vars(parts[0])}
    return columns, np.asarray(frames), np.asarray(shots)


def track_file(path, settings):
    """The columns of the rows; and each frame's number and shot."""
    video = vidalign.track_file(path, vidalign.Settings(**settings))
    return _plain([video.landmarks], video.frames.frame, video.frames.shot)


def track_pictures(pictures, settings):
    """The same, for (time, pixels) pairs."""
    tracker = vidalign.Tracker(vidalign.Settings(**settings))
    done = [frame for seconds, pixels in pictures for frame in tracker.push(pixels, seconds)] + tracker.finish()
    return _plain(*zip(*((frame.faces, frame.frame, frame.shot) for frame in done), strict=True))


def time_files(paths, settings):
    """CPU and wall seconds."""
    cpu, wall = time.process_time(), time.perf_counter()
    for path in paths:
        vidalign.track_file(path, vidalign.Settings(**settings))
    return time.process_time() - cpu, time.perf_counter() - wall


if __name__ == "__main__":
    while sys.stdin.buffer.peek():
        function, arguments = pickle.load(sys.stdin.buffer)
        pickle.dump(globals()[function](*arguments), sys.stdout.buffer)
        sys.stdout.buffer.flush()
