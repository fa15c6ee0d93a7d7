from contextlib import ExitStack

import pytest
from pool import Pool, write_keys


@pytest.fixture(scope="session")
def keys(tmp_path_factory):
    """For the simulated prover. snap-8m has four partitions."""
    return write_keys(
        tmp_path_factory.mktemp("keys"), "porep-2k", "snap-8m", "wpost-2k", "winning-2k"
    )


@pytest.fixture
def make_pool(keys):
    """make_pool(...) gives a pool whose servers have yet to start, and ends it after the test."""
    with ExitStack() as stack:
        yield lambda folder=keys, **options: stack.enter_context(Pool(folder, **options))


@pytest.fixture
def pool(make_pool):
    """No lease ends, so a slow machine loses nothing, and no test passes by waiting one out."""
    return make_pool(lease=600).start_servers()


@pytest.fixture
def quick_pool(make_pool):
    """For tests that wait for leases to end, and pass however many do."""
    return make_pool(lease=1).start_servers()
