"""`czk verify`, on proofs and keys that the reference made."""

import hashlib
import os
import shutil

import pytest
from harness import REQUESTS, load_request
from programs import FAILED, GOLDEN, czk, czk_error, dev, shape_of, write_request

PROOFS = GOLDEN / "proofs"
WPOST = REQUESTS / "wpost-2k.json", PROOFS / "wpost-2k.proof"


def vk_name(circuit):
    return shape_of(circuit)["params"].replace(".params", ".vk")


@pytest.mark.parametrize("circuit", ["porep-2k", "snap-2k", "wpost-2k", "winning-2k"])
def test_the_references_proof_is_valid_and_its_negative_is_not(tmp_path, circuit):
    request, proof = REQUESTS / f"{circuit}.json", PROOFS / f"{circuit}.proof"
    assert czk("verify", request, proof, *dev(PROOFS)) == "valid\n"
    negated = bytearray(proof.read_bytes())
    negated[0] ^= 0x20
    (tmp_path / "proof").write_bytes(negated)
    error = czk_error(FAILED, "verify", request, tmp_path / "proof", *dev(PROOFS))
    assert "invalid proof of partition 0" in error


@pytest.mark.parametrize(("circuit", "other"), [("porep-2k", "-v1"), ("wpost-2k", "-padded")])
def test_a_proof_holds_for_no_other_request(circuit, other):
    files = REQUESTS / f"{circuit}{other}.json", PROOFS / f"{circuit}.proof"
    assert "does not hold" in czk_error(FAILED, "verify", *files, *dev(PROOFS))


@pytest.mark.parametrize("field", ["minerId", "sectorNumber"])
def test_a_seal_is_bound_to_its_miner_and_sector(tmp_path, field):
    request = write_request(tmp_path / "request", load_request("porep-2k", **{field: 1}))
    assert "does not hold" in czk_error(
        FAILED, "verify", request, PROOFS / "porep-2k.proof", *dev(PROOFS)
    )


@pytest.mark.parametrize("length", [0, 191, 384])
def test_a_proof_of_the_wrong_length(tmp_path, length):
    (tmp_path / "proof").write_bytes((WPOST[1].read_bytes() * 2)[:length])
    error = czk_error(FAILED, "verify", WPOST[0], tmp_path / "proof", *dev(PROOFS))
    assert f"it has {length} bytes, and wpost-2k needs 192" in error


def test_a_key_that_is_not_the_networks_is_refused_by_name_and_digest():
    key = PROOFS / vk_name("wpost-2k")
    digest = hashlib.blake2b(key.read_bytes()).hexdigest()[:32]
    error = czk_error(FAILED, "--params", PROOFS, "verify", *WPOST)
    assert f"{key} is not the network's key: its digest is {digest}" in error


def test_the_flag_beats_the_environment(tmp_path):
    environment = os.environ | {"FIL_PROOFS_PARAMETER_CACHE": str(PROOFS)}
    assert czk("verify", *WPOST, "--dev-keys", env=environment) == "valid\n"
    error = czk_error(FAILED, "verify", *WPOST, *dev(tmp_path), env=environment)
    assert f"no {vk_name('wpost-2k')} in {tmp_path}" in error


def test_the_key_of_another_circuit(tmp_path):
    shutil.copy(PROOFS / vk_name("porep-2k"), tmp_path / vk_name("wpost-2k"))
    assert "40 inputs, not 23" in czk_error(FAILED, "verify", *WPOST, *dev(tmp_path))
