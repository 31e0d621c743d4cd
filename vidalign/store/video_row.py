"""The columns of `videos` that every input gets, whatever became of it."""

from typing import Any

import pyarrow as pa

from vidalign import __version__
from vidalign.errors import InputError
from vidalign.store.keys import FileState, escape


def video_row(video: str, state: FileState, model: str, problem: InputError | None, decoded: bool) -> dict[str, Any]:
    return {
        "video": video,
        "status": "failed" if not decoded else "damaged" if problem else "ok",
        "error_code": problem.code if problem else None,
        "error": escape(problem.reason) if problem else None,
        **state._asdict(),
        "vidalign_version": __version__,
        "model": model,
    }


def totals(last_frames: pa.Table, tracks: int) -> dict[str, Any]:
    """The columns that follow from the video's last rows of `frames`."""
    last = last_frames.slice(len(last_frames) - 1).to_pylist()[0]
    frames, duration = last["frame"] + 1, last["time"] + last["duration"]
    return {"frames": frames, "duration": duration, "fps": frames / duration, "tracks": tracks}
