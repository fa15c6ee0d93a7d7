"""The comparison with supraseal, against scripts in the place of both provers."""

import json

import gpu_peer
import pytest
from material import Material

GIB = 1 << 30
PARTITIONS = [bytes([number]) * 192 for number in range(3)]


def batch(*proofs):
    times = [{"batch": len(proofs)}, {"synthesis_seconds": 5.0}, {"prover_seconds": 2.0}]
    return times + [{"partition": number, "proof": proof.hex()} for number, proof in proofs]


@pytest.fixture
def compare(tmp_path, monkeypatch):
    def with_events(events, status=0):
        (tmp_path / "porep-2k").mkdir()
        (tmp_path / "porep-2k/key.vk").touch()
        lines = "\n".join(map(json.dumps, [{"key_seconds": 1.0}, *events]))
        (tmp_path / "peer").write_text(f"#!/bin/sh\necho '{lines}'\nexit {status}\n")
        (tmp_path / "peer").chmod(0o755)
        monkeypatch.setattr(gpu_peer, "SUPRASEAL", tmp_path / "peer")
        monkeypatch.setattr(gpu_peer, "prove", lambda *_: (1.0, b"".join(PARTITIONS)))
        material = Material(tmp_path, "cpu", [])
        return gpu_peer.compare(material, "porep-2k", gpu_peer.Limits(2, None), discards_key=True)

    return with_events


def test_batches_add_up_and_an_older_key_stays(compare, tmp_path):
    *_, result = compare(batch(*enumerate(PARTITIONS[:2])) + batch((2, PARTITIONS[2])))
    assert (result["partitions_proved"], result["partitions"]) == (3, 3)
    assert (result["synthesis_seconds"], result["prover_seconds"]) == (10, 4)
    assert (tmp_path / "porep-2k/key.vk").exists()


def test_other_bytes_are_explained_and_timing_goes_on(compare, capsys):
    other = PARTITIONS[1][:-1] + b"x"
    results = compare(batch((0, PARTITIONS[0]), (1, other), (2, PARTITIONS[2])))
    assert [result["bytes_equal"] for result in results] == [True, False, False]
    printed = capsys.readouterr().out
    assert "partition 2 of 3: DIFFERS in C; the peer's proof is invalid" in printed
    assert other.hex() in printed


def test_a_peer_that_dies_leaves_what_it_proved(compare):
    results = compare([*batch((0, PARTITIONS[0])), {"batch": 1}], status=9)
    assert next(results)["partitions_proved"] == 1
    with pytest.raises(RuntimeError, match="status 9"):
        next(results)


def test_a_batch_leaves_room_for_the_pinned_key(tmp_path, monkeypatch):
    with (tmp_path / "key.params").open("wb") as sparse:
        sparse.truncate(44 * GIB)

    def fitting(gib):
        monkeypatch.setattr(gpu_peer, "available_bytes", lambda: gib * GIB)
        return gpu_peer.batch_that_fits("porep-32g", tmp_path, discards_key=False)

    # A partition has four lists of 130 million entries of 32 bytes: 15.5 GiB.
    assert [fitting(gib) for gib in (63, 120, 1000)] == [1, 4, 10]
    with pytest.raises(RuntimeError, match="more memory"):
        fitting(59)
