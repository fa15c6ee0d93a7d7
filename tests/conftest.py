"""Lets every test find the harnesses, also under Ubuntu 22.04's pytest 6 and Python 3.10."""

import importlib.util
import sys
from pathlib import Path

FOLDERS = ["bench", "tests/pool", "tests/daemon", "tests/lotus", "tests/support"]
sys.path[:0] = [str(Path(__file__).resolve().parents[1] / folder) for folder in FOLDERS]

if not importlib.util.find_spec("tomllib"):
    sys.modules["tomllib"] = importlib.import_module("tomli")

from programs import has_pools  # noqa: E402

collect_ignore = [] if has_pools() else ["pool", "daemon/test_through_a_pool.py"]


def pytest_report_header():
    return [f"czk has no pools, so {tests} is left out" for tests in collect_ignore]
