import os
import random

import pytest
from harness import BACKENDS


@pytest.fixture(params=BACKENDS)
def backend(request):
    return request.param


@pytest.fixture
def seed():
    """New for each test, and shown if it fails. CZK_TEST_SEED replays one."""
    value = int(os.environ.get("CZK_TEST_SEED", random.getrandbits(32)))
    print(f"CZK_TEST_SEED={value}")
    return value
