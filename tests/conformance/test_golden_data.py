"""Every circuit and witness that the reference has fingerprinted."""

import json

import pytest
from harness import REQUESTS
from programs import czk, golden_lines


@pytest.mark.parametrize("shape", golden_lines("shapes.jsonl"), ids=lambda shape: shape["circuit"])
def test_circuit(shape):
    assert json.loads(czk("circuit", shape["circuit"])) == shape


@pytest.mark.parametrize(
    "witness", golden_lines("witnesses.jsonl"), ids=lambda w: f"{w['request']}-{w['partition']}"
)
def test_witness(witness):
    printed = czk("witness", REQUESTS / witness["request"], "--partition", witness["partition"])
    assert {"request": witness["request"], **json.loads(printed)} == witness
