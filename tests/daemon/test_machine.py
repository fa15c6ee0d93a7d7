"""What the daemon makes of its machine: a cgroup's limit, and a GPU that it cannot use."""

import os
import shutil
import signal

import pytest
from harness import BACKENDS, CZK, unsound_request, wait_until, was_found_unsound
from jobs import MIB, WINDOW, gpus, needs_keys_on_disk, open_keys
from namespace import serve_with

NO_CUDA = {"CUDA_VISIBLE_DEVICES": ""}


def expect_degraded(daemon, words):
    assert words in daemon.client.call("GetStatus").degraded
    assert words in daemon.status()["degraded"]
    assert daemon.client.health() == "NOT_SERVING"
    assert "\nczk_degraded 1\n" in daemon.client.call("GetMetrics").prometheus_text
    assert daemon.metrics()["czk_degraded"] == 1


def expect_well(daemon):
    assert daemon.client.call("GetStatus").degraded == ""
    assert daemon.status()["degraded"] is None
    assert daemon.client.health() == "SERVING"
    assert daemon.metrics()["czk_degraded"] == 0


def test_the_automatic_budget_honours_a_cgroup_limit(start, tmp_path):
    # The files of both versions, since the kernel says which of them this process is under.
    limits = dict.fromkeys(["memory.max", "memory/memory.limit_in_bytes"], 1024 * MIB)
    config = {"memory.total_budget": "auto", "memory.safety_margin": "100MiB"}
    daemon = start([], config, program=serve_with(tmp_path, "/sys/fs/cgroup", limits))
    metrics = daemon.client.call("GetMetrics").prometheus_text
    assert f"\nczk_memory_budget_bytes {924 * MIB}\n" in metrics
    assert daemon.status()["memory"]["total_bytes"] == 924 * MIB


@needs_keys_on_disk
def test_idle_keys_go_when_another_program_leaves_the_host_short(start, tmp_path):
    limits = dict.fromkeys(["memory.max", "memory/memory.limit_in_bytes"], 1024 * MIB)
    config = {"memory.safety_margin": "100MiB", "memory.eviction_min_idle": "0s"}
    daemon = start([WINDOW], config, program=serve_with(tmp_path, "/sys/fs/cgroup", limits))
    daemon.client.call("PreloadSRS", {"circuitId": WINDOW})
    assert open_keys(daemon)[WINDOW]["held_bytes"] > 0
    for usage in ("memory.current", "memory/memory.usage_in_bytes"):
        (tmp_path / usage).write_text(str(950 * MIB))
    daemon.wait_for_log("the host is short of memory")
    assert not open_keys(daemon)


@pytest.fixture
def serve_beside_a_gpu(tmp_path):
    if "cuda" in BACKENDS:
        return [CZK, "serve"]
    gpu = {
        "pci/devices/0000:01:00.0/vendor": "0x10de",
        "pci/devices/0000:01:00.0/class": "0x30200",
    }
    return serve_with(tmp_path, "/sys/bus", gpu)


def test_falling_back_to_the_cpu_beside_a_gpu_is_degraded(start, serve_beside_a_gpu):
    daemon = start([WINDOW], backend="auto", program=serve_beside_a_gpu, environment=NO_CUDA)
    wait_until(lambda: daemon.status()["degraded"])
    expect_degraded(daemon, "unusable")  # since the driver finds no GPU, or czk has no CUDA
    assert was_found_unsound(daemon.client.prove(unsound_request()))


def test_choosing_the_cpu_beside_a_gpu_is_not(start, serve_beside_a_gpu):
    expect_well(start(backend="cpu", program=serve_beside_a_gpu, environment=NO_CUDA))


def test_a_gpu_that_cannot_start_degrades_the_daemon(start, tmp_path):
    program = tmp_path / "czk"
    shutil.copy(CZK, program)
    daemon = start(program=(program, "serve"))
    daemon.wait_for_gpus()
    program.chmod(0o600)
    os.kill(gpus(daemon)[0]["pid"], signal.SIGKILL)
    wait_until(lambda: "cannot start" in (daemon.status()["degraded"] or ""))
    expect_degraded(daemon, "GPU 0 is unusable: cannot start")
    assert daemon.metrics()['czk_card_usable{worker="0",ordinal="0"}'] == 0

    program.chmod(0o700)
    daemon.wait_for_gpus()
    expect_well(daemon)
