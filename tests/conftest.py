"""For Ubuntu 22.04, where czk has no pools, and Python has tomllib only as pytest's tomli."""

import importlib.util
import sys

from programs import has_pools

if not importlib.util.find_spec("tomllib"):
    sys.modules["tomllib"] = importlib.import_module("tomli")

collect_ignore = [] if has_pools() else ["pool", "daemon/test_through_a_pool.py"]


def pytest_report_header():
    return [f"czk has no pools, so {tests} is left out" for tests in collect_ignore]
