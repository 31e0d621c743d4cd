from contextlib import ExitStack

import pytest

from tests.export.conftest import phone  # noqa: F401
from tests.people.conftest import grouped  # noqa: F401
from tests.review.client import Client
from vidalign.review.server import serving


@pytest.fixture
def served():
    with ExitStack() as stack:
        yield lambda out, **options: Client(stack.enter_context(serving(out, **options)))
