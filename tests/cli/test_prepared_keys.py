"""Prepared keys through the commands and the daemon, on the smallest circuit."""

import filecmp
import hashlib
import json
import os
import shutil
import struct
import subprocess

import pytest
from client import status_name
from harness import BACKENDS, CZK, REQUESTS, Daemon, load_request, verifies, wait_until
from programs import FAILED, czk, czk_error, dev, run, shape_of

NAME = "wpost-2k.prepared"
POINT = 96
BACKEND = BACKENDS[-1]


def set_up(circuit, folder):
    """The key in `folder`, and its prepared key in a folder within that."""
    flags = "--params", folder, "--prepared", "--prepared-cache", folder / "cache"
    printed = czk("setup", circuit, *flags, "--backend", BACKEND).splitlines()
    assert printed[2:] == [str(folder / "cache" / f"{circuit}.prepared")]
    return folder


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    return set_up("wpost-2k", tmp_path_factory.mktemp("prepared"))


@pytest.fixture
def good(keys):
    return (keys / "cache" / NAME).read_bytes()


def off_the_curve(key):
    return key[:-1] + bytes([key[-1] ^ 1])


def with_a_wrong_point(key):
    """The last point of G takes the place of the first."""
    first = len(key) - struct.unpack_from("<I", key, 48)[0] * POINT
    return key[:first] + key[-POINT:] + key[first + POINT :]


def prove(circuit, keys, cache, folder):
    """Which key served, the proof, and the log."""
    proof = folder / "proof"
    flags = *dev(keys), "--prepared-cache", cache, "--blinding", 5, 7, "--backend", BACKEND
    result = run(CZK, ["prove", REQUESTS / f"{circuit}.json", proof, *flags], 0)
    return json.loads(result.stdout)["key"], proof.read_bytes(), result.stderr


def test_the_file_is_as_the_docs_say(keys, good):
    shape = shape_of("wpost-2k")
    counts = [shape["inputs"], shape["aux"], 1 << 15]
    vk = next(keys.glob("*.vk")).read_bytes()
    length = (keys / shape["params"]).stat().st_size
    head = struct.pack(
        "<8sII16sQ3I", b"czk-prep", 1, 3, hashlib.blake2b(vk).digest(), length, *counts
    )
    at = len(head) + 32 * (1 + len(counts))
    expected = head + hashlib.sha256(head).digest()
    for count in counts:
        expected += hashlib.sha256(good[at : at + count * POINT]).digest()
        at += count * POINT
    assert good.startswith(expected)
    assert len(good) == at


def test_prove_gives_the_same_bytes_and_survives_a_wrong_key(keys, good, tmp_path):
    used, prepared, log = prove("wpost-2k", keys, keys / "cache", tmp_path)
    assert used == "prepared"
    assert NAME not in log
    (tmp_path / NAME).write_bytes(with_a_wrong_point(good))
    used, shipped, log = prove("wpost-2k", keys, tmp_path, tmp_path)
    assert used == "shipped"
    assert f"warning: {tmp_path / NAME} may be wrong" in log
    assert shipped == prepared


def test_prepare_keeps_a_whole_file_and_needs_a_key(keys, tmp_path):
    whole = keys / "cache" / NAME
    before = whole.stat()
    printed = czk("params", "prepare", *dev(keys), "--prepared-cache", whole.parent)
    assert printed == f"{whole}\n"
    assert os.path.samestat(before, whole.stat())
    assert "--dev-keys" in czk_error(FAILED, "--params", keys, "params", "prepare", "wpost-2k")
    assert "snap-2k is missing" in czk_error(FAILED, "params", "prepare", "snap-2k", *dev(keys))
    assert "there is no key in" in czk_error(FAILED, "params", "prepare", *dev(tmp_path))


def test_a_prepare_that_is_killed_leaves_no_key(keys, tmp_path):
    command = [CZK, "params", "prepare", *dev(keys), "--prepared-cache", tmp_path, "--backend=cpu"]
    partial = tmp_path / f"{NAME}.partial"
    with subprocess.Popen(command) as process:
        wait_until(lambda: partial.exists() and partial.stat().st_size)
        process.kill()
    assert list(tmp_path.iterdir()) == [partial]


def test_the_daemon_follows_the_file_and_loses_no_job(keys, good, tmp_path):
    path = tmp_path / NAME
    request = load_request("wpost-2k")

    def replace(content):
        (tmp_path / "next").write_bytes(content)
        (tmp_path / "next").rename(path)

    def proves(daemon):
        result = daemon.client.prove(request)
        assert status_name(result) == "COMPLETED", result.error_message
        assert verifies(request, result.proof, keys)

    def preload(daemon):
        """The warnings about the file so far, and how often it was taken into use."""
        daemon.client.call("PreloadSRS", {"circuitId": "wpost-2k"})
        lines = [line for line in daemon.log.splitlines() if str(path) in line]
        warnings = [line for line in lines if "using the shipped key" in line]
        return warnings, sum("uses the prepared key" in line for line in lines)

    with Daemon(keys, {"srs.prepared_cache": str(tmp_path)}, backend=BACKEND) as daemon:
        assert preload(daemon) == ([], 0)
        shipped_bytes = daemon.client.call("GetStatus").loaded_srs[0].size_bytes
        replace(good)
        proves(daemon)
        assert preload(daemon) == ([], 1)
        assert daemon.client.call("GetStatus").loaded_srs[0].size_bytes < 1.02 * shipped_bytes
        damages = [
            (good[:-1], "bytes, not", 1),
            (off_the_curve(good), "not on the curve" if BACKEND == "cpu" else "list h", 2),
            (with_a_wrong_point(good), "may be wrong", 3),
        ]
        for number, (content, words, uses) in enumerate(damages):
            replace(content)
            if number:
                proves(daemon)
            warnings, used = preload(daemon)
            assert (len(warnings), used) == (number + 1, uses)
            assert words in warnings[-1]
        assert all(card["restarts"] == 0 for card in daemon.status()["gpu_workers"])


@pytest.mark.skipif("cuda" not in BACKENDS, reason="minutes of a CPU")
@pytest.mark.parametrize("circuit", ["wpost-2k", "winning-2k", "porep-2k", "snap-2k"])
def test_both_ways_give_the_same_file_for_real_circuits(circuit, tmp_path):
    keys = set_up(circuit, tmp_path / "keys")
    derived = czk("params", "prepare", circuit, *dev(keys), "--backend", "cuda").strip()
    assert filecmp.cmp(derived, keys / "cache" / f"{circuit}.prepared", shallow=False)
    used, proof, _ = prove(circuit, keys, keys, tmp_path)
    assert used == "prepared"
    assert prove(circuit, keys, tmp_path, tmp_path)[:2] == ("shipped", proof)
    shutil.rmtree(keys)
