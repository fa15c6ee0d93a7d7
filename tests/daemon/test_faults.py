"""Faults as a client and an operator see them, with real circuits. tests/faults has the sweeps."""

import itertools
import os
import signal
from contextlib import suppress

import grpc
import pytest
from client import status_name
from harness import CZK, dev_keys, load_request, unsound_request, wait_until, was_found_unsound
from injection import (
    ERROR,
    FAULTY,
    HANG,
    NO_MEMORY,
    PLAN_VARIABLE,
    STICKY_ERROR,
    WRONG_RESULT,
    Injector,
)
from jobs import MIB, SEAL, WINDOW, WINNING, expect_proofs, gpus, prove, submit
from other_programs import LEAVE_GPU_MEMORY, other_program
from programs import czk


@pytest.fixture
def faults(tmp_path):
    return Injector(tmp_path)


@pytest.fixture
def gpu(backend):
    if backend != "cuda":
        pytest.skip("needs a GPU")


def gpu_metric(daemon, name):
    return daemon.metrics()[f'czk_card_{name}{{worker="0",ordinal="0"}}']


def crash_gpu(daemon):
    daemon.wait_for_gpus()
    before = gpus(daemon)[0]
    os.kill(before["pid"], signal.SIGUSR1)
    wait_until(lambda: gpus(daemon)[0]["restarts"] > before["restarts"])


def test_the_release_program_has_no_injection(start, faults):
    for mark in (PLAN_VARIABLE.encode(), b"an injected error", b"an injected lack of memory"):
        assert mark in FAULTY.read_bytes()
        assert mark not in CZK.read_bytes()
    faults.inject("open", ERROR)
    start(environment=faults.environment).wait_for_gpus()
    assert not faults.stop()


def test_a_job_survives_sticky_errors_and_its_gpu_is_quarantined_and_named(start, faults, backend):
    daemon = start(
        [WINDOW], {"gpus.retest_after": "1h", "gpus.cpu_fallback": False}, **faults.options
    )
    crash_gpu(daemon)
    faults.inject("zero", STICKY_ERROR, times=2)
    if backend == "cuda":
        prove(daemon, "survivor")
    else:
        assert was_found_unsound(daemon.client.prove(unsound_request()))

    cause = "illegal memory access" if backend == "cuda" else "an injected error"
    assert gpus(daemon)[0]["restarts"] == 3
    assert cause in gpus(daemon)[0]["set_aside"]
    status = daemon.client.call("GetStatus")
    assert cause in status.gpus[0].set_aside
    assert "GPU 0 is in quarantine" in status.degraded
    assert gpu_metric(daemon, "set_aside") == 1
    assert "in quarantine, idle" in czk("status", "-a", daemon.address)


def test_a_gpu_returns_only_when_it_passes_the_real_self_test(start, faults):
    daemon = start(config={"gpus.retest_after": "0s"}, **faults.options)
    faults.inject("multiply", WRONG_RESULT)
    for _ in range(3):
        crash_gpu(daemon)
    daemon.wait_for_log("it failed its self-test: the self-test got a wrong result")
    daemon.wait_for_log("GPU 0 has passed its self-test")
    assert gpus(daemon)[0]["set_aside"] is None
    assert daemon.client.health() == "SERVING"


def test_a_failed_allocation_costs_at_most_its_call(start, faults):
    """The transport's own, which the sweep of the engine does not reach."""
    daemon = start(**faults.options)
    daemon.wait_for_gpus()
    request = load_request(WINDOW, vanillaProofs=["AAAA"])
    expected = daemon.client.prove(request).error_message
    assert "sector" in expected
    for number in itertools.count():
        faults.inject("daemon_allocation", NO_MEMORY, spared=number)
        with suppress(grpc.RpcError):
            result = daemon.client.prove(request)
            assert status_name(result) == "FAILED"
            assert result.error_message == expected or "out of host memory" in result.error_message
        was_hit = faults.stop()
        daemon.disconnect()
        assert daemon.client.prove(request).error_message == expected
        if not was_hit:
            break
    assert number > 10


@pytest.mark.usefixtures("gpu")
def test_a_seal_survives_a_hang_and_a_wrong_result(start, faults):
    daemon = start([SEAL], {"gpus.hang_timeout": "3s"}, **faults.options)
    faults.inject("ntt", HANG)
    prove(daemon, "hung", SEAL)
    assert "GPU 0: it hangs" in daemon.log
    faults.inject("ntt", WRONG_RESULT)
    prove(daemon, "wrong", SEAL)
    assert gpu_metric(daemon, "wrong_results_total") == 1


@pytest.mark.usefixtures("gpu")
def test_two_processes_of_a_gpu_share_a_sector_and_a_kill_costs_one_item(start, faults):
    daemon = start(["snap-8m"], {"gpus.devices": [0, 0]}, **faults.options)
    daemon.wait_for_gpus()
    faults.inject("ntt", HANG)
    submit(daemon, "snap-8m", "sector")
    wait_until(lambda: daemon.unfinished_jobs()[0]["partitions_done"] == 2)
    wait_until(lambda: sum(bool(each["current_job"]) for each in gpus(daemon)) == 1)
    faults.inject("find_equal", ERROR, spared=2)  # it is called once for each partition
    os.kill(next(each["pid"] for each in gpus(daemon) if each["current_job"]), signal.SIGKILL)
    result = daemon.client.wait("sector")
    assert (status_name(result), len(result.proof)) == ("COMPLETED", 4 * 192)
    assert not faults.stop()


@pytest.mark.usefixtures("gpu")
def test_another_program_that_takes_the_gpus_memory_only_slows_proofs(start):
    daemon = start([WINDOW, WINNING], {"gpus.cpu_fallback": False})
    daemon.wait_for_log(f"{WINNING} key is warm")
    reserved = max(1024 * MIB, gpus(daemon)[0]["total_bytes"] // 64)

    def evict(circuit):
        daemon.client.call("EvictSRS", {"circuitId": circuit})

    with other_program(LEAVE_GPU_MEMORY, reserved + 256 * MIB):
        prove(daemon, "in what is left")
    assert gpu_metric(daemon, "memory_refusals_total") == 0

    evict(WINDOW)
    evict(WINNING)
    with other_program(LEAVE_GPU_MEMORY, 768 * MIB):
        submit(daemon, WINDOW, "late")
        daemon.wait_for_log("job late waits for memory on GPU 0")
        prove(daemon, "in the reserve", WINNING)
        assert len(daemon.unfinished_jobs()) == 1
    expect_proofs(daemon, "late")
    assert gpus(daemon)[0]["restarts"] == 0


@pytest.mark.usefixtures("gpu")
def test_the_cache_gives_way_when_another_program_takes_the_headroom(start):
    daemon = start([SEAL])
    prove(daemon, "fills the cache", SEAL)
    wait_until(lambda: gpus(daemon)[0]["held_bytes"] > 512 * MIB)
    with other_program(LEAVE_GPU_MEMORY, min(gpus(daemon)[0]["total_bytes"] // 8, 4096 * MIB)):
        wait_until(lambda: gpus(daemon)[0]["held_bytes"] < 512 * MIB)
        prove(daemon, "streams its key", SEAL)
    assert gpu_metric(daemon, "memory_refusals_total") == 0


@pytest.mark.usefixtures("gpu")
def test_a_gpu_that_is_full_at_the_start_is_waited_for(start):
    dev_keys(WINDOW)
    with other_program(LEAVE_GPU_MEMORY, 8 * MIB):
        daemon = start([WINDOW], {"gpus.cpu_fallback": False}, backend="auto")
        submit(daemon, WINDOW, "early")
        wait_until(lambda: gpus(daemon)[0]["restarts"] >= 3 or not daemon.unfinished_jobs())
        assert "out of memory" in daemon.status()["degraded"]
    expect_proofs(daemon, "early")
    assert daemon.client.call("GetStatus").backend == "cuda"
