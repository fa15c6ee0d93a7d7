"""Marks a case that only `make conformance FULL=1` runs."""

import pytest


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)
