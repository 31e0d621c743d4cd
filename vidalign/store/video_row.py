"""The columns of `videos` that every input gets, whatever became of it."""

from typing import Any

from vidalign import __version__
from vidalign.errors import InputError
from vidalign.sources.names import escape
from vidalign.sources.state import FileState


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
