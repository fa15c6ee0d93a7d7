"""What the tests of scheduling and memory share.

A seal's key and proof take minutes on two sanitized cores. So on the CPU the seal key is only a
stand-in, and seal jobs are watched while the GPUs are paused and then cancelled. With CUDA, or
with CZK_TEST_SEALS=1, they are really proved.
"""

import math
import os
import re
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from client import status_name
from harness import KEYS, REQUESTS, dev_keys, load_request, wait_until

SEAL, WINDOW, WINNING = "snap-2k", "wpost-2k", "winning-2k"
MIB = 1 << 20


def file_system_of(path):
    existing = next(folder for folder in (path, *path.parents) if folder.exists())
    command = ["stat", "--file-system", "--format=%T", existing]
    return subprocess.check_output(command, text=True).strip()


needs_keys_on_disk = pytest.mark.skipif(
    file_system_of(KEYS) in ("tmpfs", "ramfs"),
    reason="the keys are on tmpfs, where they are neither loaded nor counted",
)


def budget_with(room, backend):
    """Leaves `room` for keys and jobs. A prover on the CPU takes its cap from the budget too."""
    kib = room >> 10
    if backend == "cuda":
        return {"memory.total_budget": f"{kib}KiB"}
    return {"memory.total_budget": f"{7 * kib}KiB", "gpus.memory_cap": f"{6 * kib}KiB"}


def key_file(folder, circuit, suffix=".params"):
    rows = (line.split("\t") for line in (REQUESTS.parent / "keys.tsv").read_text().splitlines())
    return folder / next(row[1] for row in rows if row[0] == circuit and row[1].endswith(suffix))


def key_bytes(folder, circuit):
    """What a prover reads: all of the .params but the whole 64 KiB blocks of B in G1."""
    starts = []
    with key_file(folder, circuit).open("rb") as file:
        file.seek(3 * 96 + 3 * 192)
        for point_bytes in (96, 96, 96, 96, 96, 192):
            count = int.from_bytes(file.read(4), "big")
            starts.append(file.tell())
            size = file.seek(count * point_bytes, os.SEEK_CUR)
    return size - (starts[-1] // 65536 - math.ceil(starts[-2] / 65536)) * 65536


def seals_are_real(backend):
    return backend == "cuda" or os.environ.get("CZK_TEST_SEALS") == "1"


@contextmanager
def own_keys(real_seal):
    """A folder of links, free to change, with a WindowPoSt key and a seal key or its stand-in."""
    sources = {WINDOW: WINDOW, SEAL: SEAL if real_seal else WINDOW}
    shared = dev_keys(*set(sources.values()))
    with tempfile.TemporaryDirectory(dir=KEYS) as folder:
        for circuit, source in sources.items():
            for suffix in (".params", ".vk"):
                os.link(key_file(shared, source, suffix), key_file(Path(folder), circuit, suffix))
        yield Path(folder)


@contextmanager
def hollow_keys(sizes):
    """A folder of keys of about these sizes. List H is a hole, and the rest are empty."""
    head = key_file(dev_keys(WINDOW), WINDOW, ".vk").read_bytes()
    with tempfile.TemporaryDirectory(dir=KEYS) as folder:
        for circuit, size in sizes.items():
            key_file(Path(folder), circuit, ".vk").write_bytes(head)
            points = size // 96
            with key_file(Path(folder), circuit).open("wb") as file:
                file.write(head + points.to_bytes(4, "big"))
                file.truncate(file.tell() + points * 96 + 4 * 4)
        yield Path(folder)


def submit(daemon, circuit, *ids, **fields):
    for job_id in ids:
        assert daemon.client.submit(load_request(circuit, requestId=job_id, **fields)) == job_id


def cancel(daemon, *ids):
    for job_id in ids:
        daemon.client.call("CancelProof", {"jobId": job_id})


def miss_deadline(daemon, job_id, call):
    """Repeats `call`, which gives a gRPC code, until the daemon has admitted the job in time."""

    def was_admitted():
        assert call() == "DEADLINE_EXCEEDED"
        return any(job["job_id"] == job_id for job in daemon.status()["pipelines"])

    wait_until(was_admitted, f"the job {job_id} to be admitted")


def wait_for_states(daemon, **expected):
    def reached():
        states = {job["job_id"]: job["state"] for job in daemon.status()["pipelines"]}
        assert "failed" not in states.values()
        return expected.items() <= states.items()

    wait_until(reached, f"the states {expected}")


def expect_proofs(daemon, *ids):
    for job_id in ids:
        result = daemon.client.wait(job_id)
        assert status_name(result) == "COMPLETED", result.error_message
        assert len(result.proof) == 192


def prove(daemon, job_id, circuit=WINDOW):
    submit(daemon, circuit, job_id)
    expect_proofs(daemon, job_id)


def timing_lines(daemon):
    """The fields of each CUZK_TIMING line, by job, in the order that the jobs ended."""
    lines = re.findall(r"^CUZK_TIMING: (.*)$", daemon.log, re.MULTILINE)
    fields = (dict(field.split("=") for field in line.split()) for line in lines)
    return {line["job"]: line for line in fields}


def gpus(daemon):
    return daemon.status()["gpu_workers"]


def open_keys(daemon):
    return {key["circuit_id"]: key for key in daemon.status()["allocations"]["srs"]}
