"""Serves the page on loopback, and opens it in a browser."""

import os
import secrets
import socket
import sys
import tempfile
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import uvicorn

from vidalign.errors import UsageError
from vidalign.review.guard import HEADERS, guarded
from vidalign.review.live_result import LiveResult
from vidalign.review.routes import application
from vidalign.sources.source import Location

LOOPBACK = "127.0.0.1"


@contextmanager
def serving(out: Location, port: int = 0, root: Location | None = None, model: Location | None = None) -> Iterator[str]:
    """Gives the page's address. Port 0 is any free one. A change that has begun is finished before the block ends."""
    token = secrets.token_urlsafe(24)
    app = guarded(application(LiveResult(out, root, model), f"/{token}"), token)
    # No request is logged, since each holds the token.
    config = uvicorn.Config(
        app, headers=HEADERS, access_log=False, log_level="error", proxy_headers=False, lifespan="off", ws="none"
    )
    server = uvicorn.Server(config)
    with _listening(port) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), name="review")
        thread.start()
        try:
            yield f"http://{LOOPBACK}:{listener.getsockname()[1]}/{token}/"
        finally:
            server.should_exit = True
            thread.join()


def _listening(port: int) -> socket.socket:
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise UsageError(f"--port {port}: {cause}; choose another, or leave the option out") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)  # Or each small answer waits for 40 ms.
    return listener


@contextmanager
def shown_in_browser(address: str) -> Iterator[None]:
    """By way of a private file that leads there, since any user of this machine can read a browser's command line."""
    with tempfile.TemporaryDirectory(prefix="vidalign-") as folder:
        file = Path(folder, "review.html")
        file.write_text(f'<meta http-equiv="refresh" content="0;url={address}">')
        # Without a desktop, a text browser would take over the terminal.
        if sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & os.environ.keys():
            threading.Thread(target=webbrowser.open, args=(file.as_uri(),), daemon=True).start()
        yield
