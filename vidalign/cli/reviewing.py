"""`review`."""

import sys
import time
from contextlib import nullcontext, suppress
from importlib.util import find_spec
from typing import Annotated

from typer import Option

from vidalign.cli.shared import ResultFolder, Root
from vidalign.errors import UsageError


def review(
    out: ResultFolder,
    port: Annotated[
        int, Option(metavar="N", min=0, max=65535, show_default=False, help="The port. [default: any free one]")
    ] = 0,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
    root: Root = None,
    model: Annotated[str | None, Option(metavar="DIR", help="Where the result's own model has moved to.")] = None,
) -> None:
    """Watch and correct a result in the browser.

    The page is served on this machine only, to whoever has the address that is printed. Changes are saved at once.
    """
    if not find_spec("starlette") or not find_spec("uvicorn"):
        raise UsageError("`vidalign review` needs the `review` extra: pip install '.[review]' in vidalign's folder")
    from vidalign.review.server import serving, shown_in_browser

    with suppress(KeyboardInterrupt), serving(out, port, root, model) as address:
        print(address, flush=True)
        print("Keep that address to yourself. Changes are saved as you make them; Ctrl-C ends.", file=sys.stderr)
        with nullcontext() if no_browser else shown_in_browser(address):
            while True:
                time.sleep(60)
