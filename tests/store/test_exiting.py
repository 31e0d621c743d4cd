import subprocess
import sys

import pytest

from tests.footage import PROJECT

EXIT_RIGHT_AFTER_READING = """
import os, sys
from vidalign.store.result import Result
statuses = set()
for _ in range(200):
    if not (child := os.fork()):
        Result(sys.argv[1])
        sys.setswitchinterval(1)
        sys.exit(2)
    statuses.add(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
print(statuses)
"""


@pytest.mark.slow
def test_no_thread_of_arrows_aborts_a_process_that_exits_right_after_reading():
    """With a Python file object under Arrow, about one exit in a hundred ends in `terminate called`."""
    command = [sys.executable, "-W", "ignore", "-c", EXIT_RIGHT_AFTER_READING, PROJECT / "tests/store/format1"]
    assert subprocess.check_output(command, text=True).strip() == "{2}"
