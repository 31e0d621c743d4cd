"""The `vidalign` command: parse, call, print. Each command imports what it needs, so that `--help` is instant."""

import os
import signal
import sys


def main() -> None:
    from vidalign.cli.app import app
    from vidalign.engine.startup import skip_pandas
    from vidalign.engine.units import ONE_THREAD
    from vidalign.errors import UsageError, VidalignError

    if sys.argv[1:2] != ["train"]:  # Training's matrix products can use every core.
        os.environ.update(ONE_THREAD)
    skip_pandas()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # A scheduler's stop is as orderly as Ctrl-C.
    try:
        app(prog_name="vidalign")
    except (VidalignError, OSError) as error:
        from vidalign.engine.progress import printable

        print("\n".join(f"vidalign: {printable(line)}" for line in str(error).split("\n")), file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
