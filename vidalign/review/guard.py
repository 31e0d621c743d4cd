"""Keeps the page to whoever was given its address.

The token is the first part of every path. A cookie would also be sent to every other port of this machine.
"""

import re
import secrets

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

# With any port, since an SSH tunnel may end on another. Any other name may be a web site's, made to point here.
OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
HEADERS = [
    ("Content-Security-Policy", "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"),
    ("Referrer-Policy", "no-referrer"),
    ("Cache-Control", "no-store"),  # Faces and names stay out of the browser's files.
    ("Cross-Origin-Resource-Policy", "same-origin"),
    ("X-Content-Type-Options", "nosniff"),
]


def guarded(app: ASGIApp, token: str) -> ASGIApp:
    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        refusal = _refusal(Headers(scope=scope), scope["path"], token)
        await (PlainTextResponse(refusal, 403) if refusal else app)(scope, receive, send)

    return answer


def _refusal(headers: Headers, path: str, token: str) -> str | None:
    host = headers.get("host", "")
    if not OWN_HOST.fullmatch(host):
        return "This page answers only to 127.0.0.1 and localhost."
    if headers.get("origin", f"http://{host}") != f"http://{host}":
        return "Other pages may not use this one."
    if not secrets.compare_digest(path.removeprefix("/").partition("/")[0].encode(errors="replace"), token.encode()):
        return "Open the whole address that `vidalign review` printed. It is new each time."
    return None
