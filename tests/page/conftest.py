import os

import pytest
from browser import chromium


@pytest.fixture(scope="session")
def page():
    """`make test-page` has installed the browser, so there a lack of it is a failure."""
    if os.environ.get("CZK_TEST_PAGE") != "1":
        pytest.skip("needs Chromium: run `make test-page`")
    with chromium() as opened:
        yield opened
