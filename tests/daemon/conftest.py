from contextlib import ExitStack

import pytest
from harness import BACKENDS, Daemon, dev_keys


@pytest.fixture(params=BACKENDS, scope="session")
def backend(request):
    return request.param


@pytest.fixture
def start(backend):
    """start(circuits, config) gives a daemon that answers, and stops it after the test."""
    with ExitStack() as stack:

        def start_daemon(circuits=(), config=None, **options):
            options.setdefault("backend", backend)
            return stack.enter_context(Daemon(dev_keys(*circuits), config, **options))

        yield start_daemon
