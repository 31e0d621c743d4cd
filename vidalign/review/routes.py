"""The page's addresses: its own files, what it may ask, and what it may change. No request names a file on disk."""

import inspect
from collections.abc import Callable
from importlib.resources import files
from pathlib import PurePath
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route

from vidalign.arguments import checked
from vidalign.errors import UsageError, VidalignError
from vidalign.review.changes import Changes
from vidalign.review.live_result import LiveResult
from vidalign.review.questions import Questions

TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
SHARED_WITH_THE_REPORT = "common.css", "dom.js", "timeline.js"


def application(live: LiveResult, prefix: str) -> Starlette:
    ask, changes = Questions(live), Changes(live)
    page = [*(files("vidalign.review") / "page").iterdir()]
    page += [files("vidalign.export.reports") / name for name in SHARED_WITH_THE_REPORT]
    routes = [_file(file.name, file.read_bytes()) for file in page if PurePath(file.name).suffix in TYPES]
    questions: list[Callable[..., Any]] = [
        ask.state, ask.videos, ask.video, ask.faces, ask.timeline, ask.picture, ask.sound, ask.thumbnail, ask.people,
        ask.person, ask.names, changes.history, changes.corrections,
    ]  # fmt: skip
    acts: list[Callable[..., Any]] = [changes.apply, changes.undo, changes.redo, changes.take_back]
    acts += [changes.warm_up, changes.begin_drag]
    routes += [*map(_question, questions), *map(_change, acts)]
    handlers = dict.fromkeys((VidalignError, OSError), _plain_message)
    return Starlette(routes=[Mount(prefix, routes=routes)], exception_handlers=handlers)


def _file(name: str, content: bytes) -> Route:
    path = "/" if name == "index.html" else f"/{name}"
    return Route(path, lambda request: Response(content, media_type=TYPES[PurePath(name).suffix]))


def _question(answer: Callable[..., Any]) -> Route:
    """GET, at the function's name. Its arguments, which are texts and whole numbers, are in the query."""
    signature = inspect.signature(answer)

    def endpoint(request: Request) -> Response:
        try:
            query = {name: signature.parameters[name].annotation(text) for name, text in request.query_params.items()}
            signature.bind(**query)
        except (KeyError, TypeError, ValueError):
            raise UsageError(f"{answer.__name__} takes {', '.join(signature.parameters) or 'nothing'}") from None
        found = answer(**query)
        return (
            Response(found, media_type="application/octet-stream") if isinstance(found, bytes) else JSONResponse(found)
        )

    return Route(f"/{answer.__name__}", endpoint)


def _change(make: Callable[..., Any]) -> Route:
    """POST, at the function's name. Its arguments are a JSON object."""
    signature = inspect.signature(make)

    async def endpoint(request: Request) -> Response:
        try:
            arguments = signature.bind(**await request.json()).arguments
        except (TypeError, ValueError):
            raise UsageError(f"{make.__name__} takes {', '.join(signature.parameters) or 'nothing'}") from None
        return JSONResponse(await run_in_threadpool(checked(make), **arguments))

    return Route(f"/{make.__name__}", endpoint, methods=["POST"])


def _plain_message(request: Request, error: Exception) -> Response:
    return PlainTextResponse(str(error).encode(errors="replace"), 400 if isinstance(error, UsageError) else 409)
