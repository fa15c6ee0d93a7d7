"""Prepared keys through the commands and the daemon, on the smallest circuit."""

import filecmp
import hashlib
import json
import os
import re
import shutil
import struct
import subprocess

import pytest
from damage import (
    ERROR_PAGE,
    PLAIN_CZK,
    expect_no_gpu_blamed,
    expect_proof,
    flipped,
    job_on_the_gpu,
    replace,
    thorough,
)
from harness import (
    BACKENDS,
    CZK,
    REQUESTS,
    Daemon,
    load_request,
    unsound_request,
    wait_until,
    was_found_unsound,
)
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
    counts = [shape["inputs"], shape["aux"], 1 << 15]  # and no offsets
    vk = next(keys.glob("*.vk")).read_bytes()
    length = (keys / shape["params"]).stat().st_size
    head = struct.pack(
        "<8sII16sQ4I", b"czk-prep", 2, 4, hashlib.blake2b(vk).digest(), length, *counts, 0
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
    used, plain, log = prove("wpost-2k", keys, tmp_path, tmp_path)
    assert used == "shipped"
    assert f"warning: {tmp_path / NAME} is at fault" in log
    assert plain == prepared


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

    def proves(daemon):
        expect_proof(daemon.client.prove(request), request, keys)

    def preload(daemon):
        """The warnings about the file so far, and how often it was taken into use."""
        daemon.client.call("PreloadSRS", {"circuitId": "wpost-2k"})
        lines = [line for line in daemon.log.splitlines() if str(path) in line]
        warnings = [line for line in lines if "using the proving key" in line]
        return warnings, sum("uses the prepared key" in line for line in lines)

    with Daemon(keys, {"srs.prepared_cache": str(tmp_path)}, backend=BACKEND) as daemon:
        assert preload(daemon) == ([], 0)
        params_bytes = daemon.client.call("GetStatus").loaded_srs[0].size_bytes
        replace(path, good)
        proves(daemon)
        assert preload(daemon) == ([], 1)
        assert daemon.client.call("GetStatus").loaded_srs[0].size_bytes < 1.02 * params_bytes
        damages = [
            (good[:-1], "bytes, not", 1),
            (off_the_curve(good), "not on the curve" if BACKEND == "cpu" else "list h", 2),
            (with_a_wrong_point(good), "invalid proof", 3),
        ]
        for number, (content, words, uses) in enumerate(damages):
            replace(path, content)
            preload(daemon)
            if number:
                proves(daemon)
            warnings, used = preload(daemon)
            assert (len(warnings), used) == (number + 1, uses)
            assert words in warnings[-1]
        assert "in memory with the disk" not in daemon.log  # a PoSt must not wait for that
        assert all(gpu["restarts"] == 0 for gpu in daemon.status()["gpu_workers"])


@pytest.fixture
def daemon(keys, good, tmp_path):
    """With copies of all three files."""
    for file in keys.glob("v28*"):
        shutil.copy(file, tmp_path)
    replace(tmp_path / NAME, good)
    with Daemon(tmp_path, backend=BACKEND, program=[*PLAIN_CZK, "serve"]) as started:
        yield started
        expect_no_gpu_blamed(started)


def uses_prepared(daemon):
    daemon.client.call("PreloadSRS", {"circuitId": "wpost-2k"})
    return daemon.client.call("GetStatus").loaded_srs[0].prepared


def with_header(key, at, field):
    """A file that is sound in itself."""
    head = key[:at] + field + key[at + len(field) : 56]
    return head + hashlib.sha256(head).digest() + key[88:]


def test_a_bad_file_is_named_and_taken_up_once_mended(daemon, good):
    path = daemon.params / NAME
    known = 0

    def expect_refusal(words):
        nonlocal known
        assert not uses_prepared(daemon)
        assert re.search(f"{path}.*{words}.*using the proving key", daemon.log[known:])
        known = len(daemon.log)

    for content, words in [
        (b"", "not a prepared key"),
        (ERROR_PAGE, "not a prepared key"),
        (flipped(good, 20), "header is damaged"),
        (flipped(good, 200), "checksum"),
        (with_header(good, 16, bytes(16)), "another key"),
        (with_header(good, 12, bytes([2])), "unfinished"),
    ]:
        replace(path, content)
        expect_refusal(words)
    with path.open("wb", buffering=0) as growing:
        growing.write(good[:-1])
        expect_refusal("bytes, not")
        growing.write(good[-1:])
    assert uses_prepared(daemon)

    replace(path, good)
    path.chmod(0)
    expect_refusal("Permission denied")
    path.chmod(0o644)
    assert uses_prepared(daemon)


def test_a_file_cut_under_a_job_costs_nothing(daemon, good):
    request = load_request("wpost-2k")
    assert was_found_unsound(daemon.client.prove(unsound_request()))  # the GPU has it open
    with job_on_the_gpu(daemon, request) as call:
        os.truncate(daemon.params / NAME, 4096)
    expect_proof(call.result().result, request, daemon.params)
    daemon.wait_for_log(f"{NAME}: it has 4096 bytes")
    (daemon.params / NAME).write_bytes(good)
    assert uses_prepared(daemon)


@thorough
def test_it_is_not_shunned_for_a_fault_of_the_proving_key(daemon):
    params = next(daemon.params.glob("*.params"))
    plain = params.read_bytes()
    replace(params, flipped(plain, len(plain) - 1))
    error = daemon.client.prove(load_request("wpost-2k")).error_message
    assert str(params) in error
    assert "using the proving key" not in daemon.log
    replace(params, plain)
    assert uses_prepared(daemon)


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
