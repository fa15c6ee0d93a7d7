"""The host's budget, the keys in it, and sharing host and GPU with other programs."""

import os
import re

import grpc
import pytest
from client import status_name
from harness import Daemon, dev_keys, load_request, wait_until
from jobs import (
    MIB,
    SEAL,
    WINDOW,
    WINNING,
    budget_with,
    cancel,
    expect_proofs,
    gpus,
    key_bytes,
    key_file,
    needs_keys_on_disk,
    open_keys,
    own_keys,
    prove,
    seals_are_real,
    submit,
    timing_lines,
    wait_for_states,
)
from other_programs import TAKE_GPU_MEMORY, other_program


def budget_for_one_key(keys, backend):
    window, seal = (key_bytes(keys, circuit) for circuit in (WINDOW, SEAL))
    return budget_with(window + seal * 45 // 100, backend)


def preload(daemon, circuit):
    return daemon.client.call("PreloadSRS", {"circuitId": circuit})


def test_the_automatic_budget_is_within_the_machine(start):
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")
    budgets = [
        start(config={"memory.safety_margin": margin}).status()["memory"]["total_bytes"]
        for margin in ("0", "100MiB")
    ]
    assert budgets[0] <= installed
    assert budgets[0] - budgets[1] == 100 * MIB


def test_a_small_gpu_has_a_vector_counted_on_the_host(start, backend):
    """A prover on the CPU has its vectors within its cap."""
    vector = 32 << 15 if backend == "cuda" else 0  # wpost-2k has 21,866 rows
    daemon = start([WINDOW], {"gpus.memory_cap": "4GiB"})
    preload(daemon, WINDOW)
    with daemon.gpus_paused():
        before = daemon.status()["memory"]["used_bytes"]
        submit(daemon, WINDOW, "a")
        wait_for_states(daemon, a="proving")
        assert vector < daemon.status()["memory"]["used_bytes"] - before < vector + MIB // 4
        cancel(daemon, "a")


def test_a_job_too_large_for_the_budget_is_refused_with_the_amount(start):
    daemon = start(config={"memory.total_budget": "1MiB"})
    with pytest.raises(grpc.RpcError) as refusal:
        daemon.client.prove(load_request("porep-8m"))
    assert refusal.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
    assert re.search(r"never fit: it needs [\d.]+ [KM]iB", refusal.value.details())


def test_a_job_too_large_for_the_gpu_fails_with_the_amount(start):
    daemon = start([WINDOW], {"gpus.memory_cap": "1MiB", "gpus.cpu_fallback": False})
    result = daemon.client.prove(load_request(WINDOW))
    assert status_name(result) == "FAILED"
    assert re.search(r"needs.* [\d.]+ [MG]iB", result.error_message)


def test_a_key_loads_once_for_every_job_and_gpu(start):
    daemon = start([WINDOW], {"gpus.devices": [0, 0]})
    with daemon.gpus_paused():
        submit(daemon, WINDOW, "a", "b")
        wait_for_states(daemon, a="proving", b="proving")
        assert open_keys(daemon)[WINDOW]["users"] == 2
        cancel(daemon, "a", "b")
    assert preload(daemon, WINDOW).already_loaded
    assert daemon.metrics()["czk_key_loads_total"] == 1


@needs_keys_on_disk
def test_a_budget_below_the_key_still_proves(start, backend):
    size = key_bytes(dev_keys(WINDOW), WINDOW)
    daemon = start([WINDOW], budget_with(size * 3 // 4, backend))
    prove(daemon, "a")
    assert open_keys(daemon)[WINDOW]["tier"] == "warm"
    assert open_keys(daemon)[WINDOW]["held_bytes"] <= size * 3 // 4


@needs_keys_on_disk
def test_a_post_suspends_a_seal_and_takes_its_keys_memory(backend):
    real = seals_are_real(backend)
    with (
        own_keys(real) as keys,
        Daemon(keys, budget_for_one_key(keys, backend), backend=backend) as daemon,
    ):
        with daemon.gpus_paused():
            submit(daemon, SEAL, "seal")
            wait_for_states(daemon, seal="proving")
            wait_until(lambda: open_keys(daemon)[SEAL]["held_bytes"] > 0)
            submit(daemon, WINDOW, "post")
            wait_for_states(daemon, post="proving")
            wait_until(lambda: open_keys(daemon)[WINDOW]["tier"] == "hot")
            wait_until(lambda: open_keys(daemon)[SEAL]["held_bytes"] == 0)
            assert daemon.metrics()["czk_suspensions_total"] == 1
            if not real:
                cancel(daemon, "seal")
        expect_proofs(daemon, "post")
        if real:
            expect_proofs(daemon, "seal")
            assert list(timing_lines(daemon)) == ["post", "seal"]
        # Whichever key fell idle has made way for the other.
        assert list(open_keys(daemon)) == [SEAL if real else WINDOW]


@needs_keys_on_disk
def test_the_most_urgent_job_leaves_the_winning_key_alone(start, backend):
    keys = dev_keys(WINDOW, WINNING)
    window, winning = (key_bytes(keys, circuit) for circuit in (WINDOW, WINNING))
    daemon = start([WINDOW, WINNING], budget_with(winning + window * 3 // 4, backend))
    daemon.wait_for_log(f"{WINNING} key is warm")
    with daemon.gpus_paused():
        submit(daemon, WINDOW, "a", priority="CRITICAL")
        wait_for_states(daemon, a="proving")
        wait_until(lambda: open_keys(daemon)[WINDOW]["held_bytes"])
        assert open_keys(daemon)[WINDOW]["tier"] == "warm"
        assert open_keys(daemon)[WINNING]["held_bytes"] == winning
        cancel(daemon, "a")


def test_the_socket_answers_and_other_keys_load_while_a_key_loads(backend):
    with own_keys(real_seal=False) as keys:
        slow = key_file(keys, SEAL, ".vk")
        slow.unlink()
        os.mkfifo(slow)
        with Daemon(keys, {"srs.preload": [SEAL, WINDOW]}, backend=backend) as daemon:
            with slow.open("wb"):
                daemon.wait_for_log(f"{WINDOW} key is warm")
                assert daemon.client.health() == "SERVING"
                assert list(open_keys(daemon)) == [WINDOW]
            daemon.wait_for_log(f"cannot preload {SEAL}")


def test_an_idle_gpu_keeps_only_winning_posts_share(start, backend):
    daemon = start([WINDOW, WINNING], {"gpus.idle_release": "2s"})
    daemon.wait_for_log(f"{WINNING} key is warm")
    share = gpus(daemon)[0]["held_bytes"]
    assert share >= open_keys(daemon)[WINNING]["bytes"] * 0.99

    def seen_busy():
        preload(daemon, WINDOW)
        gpu = gpus(daemon)[0]
        return gpu["held_bytes"] > share and gpu

    busy = wait_until(seen_busy, "the GPU to hold more")
    wait_until(lambda: gpus(daemon)[0]["held_bytes"] == share, "the GPU to give memory back")
    assert open_keys(daemon)[WINNING]["tier"] == "hot"
    assert not open_keys(daemon)[WINNING]["evictable"]
    if backend == "cuda":
        assert gpus(daemon)[0]["free_bytes"] > busy["free_bytes"]


def test_another_program_finds_the_reserve_free_on_the_gpu(start, backend):
    if backend != "cuda":
        pytest.skip("only a GPU has a reserve")
    first = start()
    wait_until(lambda: gpus(first)[0]["usable"])
    free, total = (gpus(first)[0][name] for name in ("free_bytes", "total_bytes"))
    assert first.stop() == 0
    # Without a reserve, czk would keep the whole key beside its workspace.
    reserve = free - total // 64 - 768 * MIB
    daemon = start([SEAL], {"gpus.memory_reserve": str(reserve), "gpus.idle_release": "1h"})
    prove(daemon, "before", SEAL)
    preload(daemon, SEAL)
    assert gpus(daemon)[0]["free_bytes"] >= reserve
    with other_program(TAKE_GPU_MEMORY, reserve - 1024 * MIB):  # its context takes the rest
        prove(daemon, "after", SEAL)
