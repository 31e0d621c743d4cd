import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.footage import PROJECT
from tests.isolation import ISOLATED, can_isolate

pytestmark = pytest.mark.slow


def test_the_cases_against_a_real_server(tmp_path):
    """They are in `bucket_cases.py`, and run in a pytest of their own, where there is only loopback."""
    if not shutil.which("weed") or not can_isolate():
        pytest.skip("needs SeaweedFS's `weed` on PATH, and a network namespace")
    start = "import sys, pytest, tests.isolation; tests.isolation.enter_loopback(); sys.exit(pytest.main())"
    options = "--numprocesses=0", "-p", "no:cacheprovider", f"--basetemp={tmp_path / 'cases'}"
    cases = Path(__file__).with_name("bucket_cases.py")
    subprocess.run([*ISOLATED, sys.executable, "-c", start, cases, *options], cwd=PROJECT, check=True, timeout=1200)
