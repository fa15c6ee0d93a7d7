"""Overlap, priorities, batches, several GPUs, and GPUs' processes that are lost."""

import os
import signal

from harness import Daemon, wait_until
from injection import PATIENT_DAEMON
from jobs import (
    SEAL,
    WINDOW,
    WINNING,
    cancel,
    expect_proofs,
    gpus,
    own_keys,
    seals_are_real,
    submit,
    timing_lines,
    wait_for_states,
)


def test_the_next_jobs_are_made_ready_while_one_proves(start):
    daemon = start([WINDOW])
    with daemon.gpus_paused():
        submit(daemon, WINDOW, "a", "b", "c", "d")
        wait_for_states(daemon, a="proving", b="proving", c="ready", d="queued")
        cancel(daemon, "c")
        wait_for_states(daemon, d="ready")
        cancel(daemon, "d")
    expect_proofs(daemon, "a", "b")

    lines = [timing_lines(daemon)[job_id] for job_id in "ab"]
    for line in lines:
        names = list(line)
        stages = names[names.index("queue_ms") : names.index("total_ms")]
        assert sum(int(line[stage]) for stage in stages) == int(line["total_ms"])
        assert {"ntt_msm_h_ms", "batch_add_ms", "tail_msm_ms", "b_g2_msm_ms"} < set(names)
        result = daemon.client.wait(line["job"])
        assert 0 <= int(line["gpu_total_ms"]) - result.gpu_compute_ms <= 1


def test_a_winning_post_passes_a_full_pipeline(start, backend):
    daemon = start([WINDOW, WINNING], {"gpus.cpu_fallback": False})
    daemon.wait_for_log(f"{WINNING} key is warm")
    with daemon.gpus_paused():
        submit(daemon, WINDOW, "a", "b", "c", "d", priority="CRITICAL")
        wait_for_states(daemon, a="proving", b="proving", c="ready", d="queued")
        submit(daemon, WINNING, "winning", priority="LOW")
        wait_for_states(daemon, winning="proving", c="ready", d="queued")
        assert gpus(daemon)[0]["current_job"] == "winning"
        # Proofs are dear on the CPU, so there the jobs only show their states.
        cancel(daemon, "c", "d", *([] if backend == "cuda" else ["a", "b", "winning"]))
    if backend == "cuda":
        expect_proofs(daemon, "a", "b", "winning")
        assert timing_lines(daemon)["a"]["lost_ms"] == "0"


def test_waiting_sectors_share_a_batch_and_none_waits_for_one(backend):
    real = seals_are_real(backend)
    config = {"scheduler.max_batch_size": 2, "scheduler.max_batch_wait_ms": 3_600_000}
    with own_keys(real) as keys, Daemon(keys, config, backend=backend) as daemon:
        with daemon.gpus_paused():
            submit(daemon, SEAL, "a")
            wait_for_states(daemon, a="proving")
            submit(daemon, SEAL, "b")
            wait_for_states(daemon, b="ready")
            submit(daemon, SEAL, "c")
            wait_for_states(daemon, b="proving", c="proving")
            if not real:
                cancel(daemon, "a", "b", "c")
        if real:
            expect_proofs(daemon, "a", "b", "c")
        wait_until(lambda: len(timing_lines(daemon)) == 3)
        assert [timing_lines(daemon)[job_id]["batch"] for job_id in "abc"] == ["1", "2", "2"]


def test_a_gpu_goes_on_while_another_stands_still(start):
    daemon = start([WINDOW], {"gpus.devices": [0, 0]}, **PATIENT_DAEMON)
    with daemon.gpus_paused():
        for job_id in "ab":
            submit(daemon, WINDOW, job_id)
            wait_for_states(daemon, **{job_id: "proving"})
        os.kill(gpus(daemon)[1]["pid"], signal.SIGCONT)
        expect_proofs(daemon, "b")
        cancel(daemon, "a")


def test_a_gpu_is_kept_for_post(backend):
    real = seals_are_real(backend)
    config = {"gpus.devices": [0, 0], "gpus.post_device": 0, "gpus.cpu_fallback": False}
    with own_keys(real) as keys, Daemon(keys, config, backend=backend, **PATIENT_DAEMON) as daemon:
        with daemon.gpus_paused():
            submit(daemon, SEAL, "a", "b", "c")
            wait_until(
                lambda: sorted(job["state"] for job in daemon.unfinished_jobs())
                == ["proving", "proving", "ready"]
            )
            kept, other = gpus(daemon)
            assert (kept["state"], other["state"]) == ("idle", "proving")
            submit(daemon, WINDOW, "post")
            wait_for_states(daemon, post="proving")
            assert gpus(daemon)[0]["current_job"] == "post"
            cancel(daemon, "b", "c", *([] if real else ["a", "post"]))
        if real:
            expect_proofs(daemon, "a", "post")
            assert timing_lines(daemon)["a"]["gpu_tid"] == "1"


def test_a_job_outlives_its_gpus_process(start):
    daemon = start([WINDOW])
    with daemon.gpus_paused():
        submit(daemon, WINDOW, "a")
        wait_for_states(daemon, a="proving")
        killed = gpus(daemon)[0]["pid"]
        os.kill(killed, signal.SIGKILL)
    expect_proofs(daemon, "a")
    assert gpus(daemon)[0]["pid"] != killed
    assert gpus(daemon)[0]["restarts"] == 1
    assert daemon.metrics()["czk_key_loads_total"] == 1


def test_a_process_that_hangs_is_replaced(start):
    daemon = start(config={"gpus.hang_timeout": "1s"})
    with daemon.gpus_paused():
        daemon.wait_for_log("GPU 0: it hangs")
        wait_until(lambda: gpus(daemon)[0]["restarts"] and gpus(daemon)[0]["usable"])
