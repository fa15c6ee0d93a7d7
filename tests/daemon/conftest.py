import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from harness import BACKENDS, Daemon, dev_keys


@pytest.fixture(params=BACKENDS, scope="session")
def backend(request):
    return request.param


@pytest.fixture(scope="module")
def daemon(backend):
    """One daemon with the wpost-2k key, for the tests of a file that leave no job behind."""
    with Daemon(dev_keys("wpost-2k"), backend=backend) as shared:
        yield shared


@pytest.fixture
def socket_folder():
    """Unlike tmp_path, short enough for the path of a socket."""
    with tempfile.TemporaryDirectory(prefix="czk-") as folder:
        yield Path(folder)


@pytest.fixture
def start(backend):
    """start(circuits, config) gives a daemon that answers, and stops it after the test."""
    with ExitStack() as stack:

        def start_daemon(circuits=(), config=None, **options):
            options.setdefault("backend", backend)
            return stack.enter_context(Daemon(dev_keys(*circuits), config, **options))

        yield start_daemon


@pytest.fixture
def start_on_tcp(start, socket_folder):
    """As start, with gRPC and the status port on loopback too."""
    sockets = {
        f"daemon.{key}": [f"unix://{socket_folder}/{key}", "127.0.0.1:0"]
        for key in ("listen", "status_listen")
    }
    return lambda circuits, config: start(circuits, sockets | config)
