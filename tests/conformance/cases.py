"""Circuits as the two programs' `gen` and `request` name them."""

import pytest

SIZES = ["2k", "8m", "512m", "32g", "64g"]
FIRST_REGISTERED = {"porep": 5, "snap": 0, "wpost": 10, "winning": 0}


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def kind_and_number(circuit):
    """With the newest registered proof that both programs can make."""
    kind, size = circuit.split("-")
    return kind, FIRST_REGISTERED[kind] + SIZES.index(size)
