"""What a GPU's faults cost a PoSt, and who is blamed. The GPUs are SIMULATED: see czk-simulated."""

import itertools
import os
import re
import signal
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
from client import failure_of, status_name
from harness import Daemon, verifies, wait_until
from injection import ERROR, HANG, NO_MEMORY, PATIENT, Injector
from jobs import gpus, miss_deadline, timing_lines
from pool import SIMULATED, request_of, write_keys

SEAL, SECTOR, WINDOW, WINNING = "porep-2k", "snap-512m", "wpost-2k", "winning-2k"
SECTOR_PARTITIONS = 16
NEVER = {"gpus.hang_timeout": "1h"}


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    return write_keys(tmp_path_factory.mktemp("keys"), SEAL, SECTOR, WINDOW, WINNING)


class Simulated(Daemon):
    def __init__(self, keys, script, count, config, patient):
        self._script = script
        super().__init__(
            keys,
            {"gpus.devices": list(range(count)), **config},
            backend="cpu",
            program=(SIMULATED, "serve"),
            environment={"CZK_SIMULATION": str(script)} | (PATIENT if patient else {}),
        )

    def pid(self, gpu=0):
        return gpus(self)[gpu]["pid"]

    def act(self, act, gpu=None):
        """What every prover does from now on, or one GPU's present process."""
        draft = self._script.with_suffix(".new")
        draft.write_text(act)
        draft.replace(self._script if gpu is None else f"{self._script}.{self.pid(gpu)}")

    def start(self, circuit, job_id, timeout=120, **fields):
        return self.client.start("Prove", request_of(circuit, requestId=job_id, **fields), timeout)

    def expect_proof(self, call, circuit, job_id):
        """Gives the fields of its timing line."""
        result = call.result().result
        assert status_name(result) == "COMPLETED", result.error_message
        assert verifies(request_of(circuit), result.proof, self.params)
        return wait_until(lambda: timing_lines(self).get(job_id))

    def prove(self, circuit, job_id, **fields):
        return self.expect_proof(self.start(circuit, job_id, **fields), circuit, job_id)

    def wait_for_gpu_of(self, job_id):
        def holder():
            return next((g for g in gpus(self) if g["current_job"] == job_id), None)

        return wait_until(holder)["worker_id"]

    def items(self):
        """The partitions of each call that a prover has begun."""
        return [int(count) for count in re.findall(r"simulation: began (\d+)", self.log)]

    def problem(self, name):
        return self.metrics()[f'czk_problem{{problem="{name}"}}']


@pytest.fixture
def simulated(keys, tmp_path):
    with ExitStack() as stack:

        def start(count=1, config=None, patient=True):
            daemon = Simulated(keys, tmp_path / "act", count, config or {}, patient)
            stack.enter_context(daemon)
            daemon.wait_for_log(f"{WINNING} key is warm")
            stack.callback(daemon.resume_gpus)
            return daemon

        yield start


def is_alive(pid):
    with suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    return False


# ---- Silent GPUs ----


@pytest.mark.parametrize("circuit", [WINDOW, WINNING])
def test_a_post_leaves_a_gpu_that_falls_silent_and_the_next_avoids_it(simulated, circuit):
    daemon = simulated(2, NEVER | {"gpus.cpu_fallback": False}, patient=False)
    daemon.act("hold 4")
    call = daemon.start(circuit, "first")
    stuck = daemon.wait_for_gpu_of("first")
    os.kill(daemon.pid(stuck), signal.SIGSTOP)
    daemon.act("prove")
    assert daemon.expect_proof(call, circuit, "first")["gpu_tid"] == str(1 - stuck)

    daemon.act("hold 4")
    call = daemon.start(circuit, "second")
    assert daemon.wait_for_gpu_of("second") == 1 - stuck
    assert gpus(daemon)[stuck]["current_job"] != "second"
    daemon.act("prove")
    daemon.expect_proof(call, circuit, "second")


# ---- The CPU as the last resort ----


@pytest.mark.parametrize(
    ("circuit", "fault"),
    [(WINNING, "hang"), (WINNING, "crowded"), (WINDOW, "cramped"), (WINDOW, "miscalculate")],
)
def test_the_cpu_proves_a_post_that_the_gpu_does_not(simulated, circuit, fault):
    daemon = simulated(1, NEVER)
    daemon.act(fault, gpu=0)
    assert daemon.prove(circuit, "post")["cpu_fallback"] == "1"
    assert daemon.metrics()["czk_cpu_fallback_proofs_total"] == 1
    wrong = daemon.metrics()['czk_card_wrong_results_total{worker="0",ordinal="0"}']
    assert wrong == (2 if fault == "miscalculate" else 0)


def test_the_first_valid_proof_wins_and_the_cpu_then_stops(simulated):
    daemon = simulated(1, NEVER)
    daemon.act("hold 4")
    daemon.act("hang", gpu=0)
    call = daemon.start(WINNING, "post")
    wait_until(lambda: len(daemon.items()) == 2)
    assert daemon.problem("cpu_fallback") == 1
    assert daemon.client.health() == "NOT_SERVING"
    daemon.act("prove", gpu=0)
    assert daemon.expect_proof(call, WINNING, "post")["gpu_tid"] == "0"
    daemon.wait_for_log("simulation: cancelled")
    assert daemon.problem("cpu_fallback") == 0


def test_a_post_that_nothing_here_can_prove_fails_and_names_each_prover(simulated):
    daemon = simulated()
    daemon.act("cramped")
    result = daemon.client.prove(request_of(WINDOW))
    assert status_name(result) == "FAILED"
    assert re.search("GPU 0 is too small.*the CPU fallback is too small", result.error_message)


def test_without_a_driver_the_cpu_proves_post_and_the_gpus_are_tried_again(start, tmp_path):
    faults = Injector(tmp_path)
    faults.pretend_gpus(2)
    faults.inject("count_devices", ERROR, times=1 << 30)
    daemon = start([WINDOW], backend="auto", **faults.options)
    result = daemon.client.prove(request_of(WINDOW))
    assert verifies(request_of(WINDOW), result.proof, daemon.params), result.error_message
    assert "GPU 0 is unusable: an injected error" in daemon.status()["degraded"]
    faults.stop()
    wait_until(lambda: [gpu["usable"] for gpu in gpus(daemon)] == [True, True])
    assert daemon.client.health() == "SERVING"


# ---- Priorities ----


@pytest.mark.parametrize("circuit", [WINDOW, WINNING])
def test_a_post_outranks_seals_whatever_priorities_they_have(simulated, circuit):
    daemon = simulated(1, {"gpus.cpu_fallback": False})
    daemon.act("hold 2")
    seals = [daemon.start(SEAL, f"seal{i}", priority="CRITICAL") for i in range(5)]
    daemon.wait_for_jobs(5)
    daemon.prove(circuit, "post", priority="LOW")
    assert not any(seal.done() for seal in seals)
    daemon.act("prove")


def test_less_urgent_posts_do_not_shut_a_post_out(simulated):
    daemon = simulated(1, {"scheduler.max_queue": 6})
    daemon.act("hold 3")
    for i in range(6):
        daemon.client.submit(request_of(WINDOW, requestId=f"low{i}", priority="LOW"))
    refused = daemon.start(WINDOW, "one more", priority="LOW")
    assert failure_of(refused)[0] == "RESOURCE_EXHAUSTED"
    assert daemon.problem("jobs_refused") == 1
    call = daemon.start(WINDOW, "urgent", priority="CRITICAL")
    daemon.wait_for_jobs(7)
    assert daemon.unfinished_jobs()[0]["job_id"] == "urgent"
    daemon.act("prove")
    daemon.expect_proof(call, WINDOW, "urgent")


def test_a_post_that_passes_its_deadline_is_shown(simulated):
    daemon = simulated()
    daemon.act("hold 4")
    # Whenever a client with so short a deadline leaves, the daemon knows that it has timed out.
    miss_deadline(daemon, "late", lambda: failure_of(daemon.start(WINDOW, "late", timeout=0.9))[0])
    daemon.wait_for_log("(?i)error.*job late, a WindowPoSt, has timed out")
    assert daemon.metrics()['czk_post_timeouts_total{proof_kind="window_post"}'] >= 1
    assert daemon.problem("post_timeout") == 1
    assert daemon.client.health() == "NOT_SERVING"


# ---- Processes and threads ----


def end_process(daemon, number, times=1):
    for _ in range(times):
        before = gpus(daemon)[0]
        os.kill(before["pid"], number)
        wait_until(lambda known=before["restarts"]: gpus(daemon)[0]["restarts"] > known)
        daemon.wait_for_gpus()


def test_the_host_is_blamed_for_signal_9_and_the_gpu_for_a_crash(simulated):
    daemon = simulated(1, {"gpus.retest_after": "1h"})
    end_process(daemon, signal.SIGKILL, 3)
    daemon.wait_for_log("GPU 0: its process died of signal 9.*host is short of memory")
    assert gpus(daemon)[0]["set_aside"] is None
    end_process(daemon, signal.SIGUSR1, 3)
    assert f"died of signal {signal.SIGUSR1.value}" in gpus(daemon)[0]["set_aside"]


def test_a_seal_is_held_outside_the_queue_while_the_only_gpu_is_in_quarantine(simulated):
    daemon = simulated(1, {"gpus.retest_after": "1h", "daemon.hold_timeout": "200ms"})
    end_process(daemon, signal.SIGUSR1, 3)
    code, message = failure_of(daemon.start(SEAL, "seal"))
    assert "daemon.hold_timeout" in message
    assert (code, "GPU 0 is in quarantine" in message) == ("UNAVAILABLE", True)
    assert daemon.status()["pipelines"] == []
    assert daemon.prove(WINDOW, "post")["gpu_tid"] == "0"


def test_a_process_that_cannot_start_a_thread_names_the_limit(start, tmp_path):
    faults = Injector(tmp_path)
    daemon = start(**faults.options)
    daemon.wait_for_gpus()
    for spared in itertools.count():
        faults.inject("gpu_process_allocation", NO_MEMORY, spared=spared)
        end_process(daemon, signal.SIGKILL)
        if not faults.stop():
            break
    daemon.wait_for_log("GPU 0: .*cannot start a thread.*ulimit -u")
    assert "its process ended" not in daemon.log
    assert gpus(daemon)[0]["set_aside"] is None


def test_the_daemon_answers_and_stops_while_its_driver_hangs(start, tmp_path):
    faults = Injector(tmp_path)
    faults.pretend_gpus(1)
    faults.inject("count_devices", HANG)
    daemon = start(backend="auto", **faults.options)
    wait_until(lambda: faults.hits)
    assert gpus(daemon)[0]["restarts"] == 0
    assert daemon.stop() == 0


def test_a_stopped_process_does_not_outlive_a_killed_daemon(simulated):
    daemon = simulated()
    gpu = daemon.pid()
    os.kill(gpu, signal.SIGSTOP)
    daemon.process.kill()
    daemon.wait()
    try:
        wait_until(lambda: not is_alive(gpu), "the GPU's process to end")
    finally:
        if is_alive(gpu):
            os.kill(gpu, signal.SIGKILL)


def test_neither_waiting_nor_cancelled_jobs_have_threads(simulated):
    count = 400
    daemon = simulated(1, {"scheduler.max_queue": count, "pipeline.synthesis_lookahead": count})
    daemon.act("hold 3")
    request = daemon.client.pack("SubmitProof", request_of(WINDOW, requestId="same")["submit"])
    for _ in range(count):
        daemon.client.call("SubmitProof", request)
    wait_until(lambda: {job["state"] for job in daemon.unfinished_jobs()} == {"ready", "proving"})
    threads = Path(f"/proc/{daemon.process.pid}/task")
    seen = set(threads.iterdir())
    cancelling = daemon.client.start("CancelProof", {"jobId": "same"})
    while not cancelling.done() or daemon.log.count("is cancelled") < count:
        seen |= set(threads.iterdir())
        time.sleep(0.001)
    assert cancelling.result().jobs_cancelled == count
    assert len(seen) < 30 + len(os.sched_getaffinity(0))


# ---- One sector on several GPUs ----


@pytest.mark.parametrize(("count", "shares"), [(2, [8, 8]), (3, [5, 5, 6])])
def test_an_idle_daemon_spreads_a_sector_and_a_kill_costs_one_item(simulated, count, shares):
    daemon = simulated(count)
    daemon.act("hold 2")
    call = daemon.start(SECTOR, "sector")
    wait_until(lambda: sum(daemon.items()) == SECTOR_PARTITIONS)
    assert sorted(daemon.items()) == shares

    for gpu in range(1, count):
        daemon.act("prove", gpu=gpu)
    left = SECTOR_PARTITIONS - shares[-1]
    wait_until(lambda: daemon.unfinished_jobs()[0]["partitions_done"] == left)
    os.kill(daemon.pid(0), signal.SIGKILL)
    daemon.act("prove")
    daemon.expect_proof(call, SECTOR, "sector")
    assert sum(daemon.items()) == SECTOR_PARTITIONS + shares[-1]
