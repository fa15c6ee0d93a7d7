"""What is measured. Each scenario has a daemon of its own, and one connection to it."""

from __future__ import annotations

import itertools
import json
import random
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from harness import CZK, Daemon
from material import Material
from measure import Job, mean_stages, peak_mib_beyond_keys, spread, stage_samples
from other_programs import LEAVE_GPU_MEMORY, gpu_neighbour, other_program

Result = dict[str, Any]

WINNING_RUNS = 50
QUEUED_SEALS = 10  # as many as Curio keeps pending
BATCH_SIZE = 3
GIB = 1 << 30
UNREPORTED_BYTES = 225 << 20  # CUDA finds 9.78 GiB on an RTX 3080 of 10 GB
HOST_STAGES = ("decode_ms", "check_ms", "share_ms", "witness_ms")
PREPARED, FALLBACK = "uses the prepared key", "; using the proving key"  # in a daemon's log


@dataclass
class Bench:
    material: Material
    runs: int
    config: dict[str, Any]
    proofs: Path
    prepared: bool = False
    request_options: tuple[str, ...] = ()  # of czk gen
    seen: dict[str, str] = field(default_factory=dict)  # the GPU's name
    packed: dict[str, bytes] = field(default_factory=dict)
    numbers: Iterator[int] = field(default_factory=itertools.count)
    daemon_started: float = 0.0

    @contextmanager
    def daemon(self, *circuits: str, batch_size: int = 1) -> Iterator[Daemon]:
        self.pack(circuits)
        config = self.config | {"scheduler.max_batch_size": batch_size}
        with self.material.key_folder(circuits, self.prepared) as keys:
            self.daemon_started = time.monotonic()
            with Daemon(keys, config, backend=self.material.backend) as daemon:
                yield daemon
                self.seen["card"] = daemon.client.call("GetStatus").gpus[0].name
                if self.prepared and (FALLBACK in daemon.log or PREPARED not in daemon.log):
                    raise RuntimeError("the daemon did not keep to the prepared key")

    def pack(self, circuits: Iterable[str]) -> None:
        """The messages come from a daemon of their own, so that none gets a head start."""
        for circuit in set(circuits) - set(self.packed):
            with tempfile.TemporaryDirectory() as empty, Daemon(Path(empty), backend="cpu") as idle:
                request = self.material.request(circuit, self.request_options)
                self.packed[circuit] = idle.client.pack("Prove", request)

    def start(self, daemon: Daemon, circuit: str) -> Job:
        return Job(daemon, self.packed[circuit], f"{circuit}.{next(self.numbers)}")

    def prove(self, daemon: Daemon, circuit: str) -> Job:
        job = self.start(daemon, circuit)
        job.proof()
        return job

    def keep(self, circuit: str, proof: bytes) -> None:
        """With the .vk beside it, so that the reference can verify it."""
        self.proofs.mkdir(parents=True, exist_ok=True)
        (self.proofs / f"{circuit}.proof").write_bytes(proof)
        for file in self.material.key(circuit).glob("*.vk"):
            shutil.copy(file, self.proofs)


def kernels(backend: str, log_size: int) -> Result:
    """The median of three runs is what the least and the most leave of their sum."""
    options = ["--backend", backend, "--log-size", str(log_size), "--runs", "3", "--json"]
    lines = subprocess.check_output([CZK, "bench", "kernels", *options]).splitlines()
    return {
        f"{each['kernel']}_ms": round(3 * each["mean_ms"] - each["min_ms"] - each["max_ms"], 2)
        for each in map(json.loads, lines)
    }


def preload(daemon: Daemon, circuit: str) -> None:
    daemon.client.call("PreloadSRS", {"circuitId": circuit}, timeout=3600)


@contextmanager
def smaller_gpu(bench: Bench, gigabytes: int, *circuits: str) -> Iterator[None]:
    """Another program takes all but what such a GPU has, once the circuits' keys are made."""
    for circuit in circuits:
        bench.material.key(circuit)
    with other_program(LEAVE_GPU_MEMORY, gigabytes * GIB - UNREPORTED_BYTES):
        yield


def alone(bench: Bench, circuit: str, *also_loaded: str) -> Result:
    """One job at a time. The first loads the key, and is reported apart."""
    with bench.daemon(circuit, *also_loaded) as daemon:
        for other in also_loaded:
            bench.prove(daemon, other)
        first = bench.prove(daemon, circuit)
        bench.keep(circuit, first.proof())
        runs = WINNING_RUNS if bench.runs and circuit.startswith("winning") else bench.runs
        jobs = [bench.prove(daemon, circuit) for _ in range(runs)]
        result: Result = {"first_ms": round(first.milliseconds()), "first": mean_stages([first])}
        result["request_options"] = bench.request_options
        result["start_to_proof_ms"] = round((first.ended - bench.daemon_started) * 1e3)
        if jobs:
            wall = [round(job.milliseconds(), 2) for job in jobs]
            result |= spread(wall) | {"stages": mean_stages(jobs)}
            result["host_ms"] = round(sum(result["stages"][name] for name in HOST_STAGES), 1)
            result["samples"] = {"wall_ms": wall} | stage_samples(jobs)
        return result | {"host_mib_beyond_key": peak_mib_beyond_keys(daemon)}


def fallback(bench: Bench, circuit: str) -> Result:
    """One PoSt while the GPU's process stands still, and is not restarted."""
    bench = replace(bench, config=bench.config | {"gpus.hang_timeout": "1h"})
    with bench.daemon(circuit) as daemon:
        bench.prove(daemon, circuit)
        with daemon.gpus_paused():
            job = bench.prove(daemon, circuit)
        if not job.stages().get("cpu_fallback"):
            raise RuntimeError("the CPU did not make that proof")
        bench.keep(circuit, job.proof())
        return spread([job.milliseconds()]) | {"stages": mean_stages([job]), "request_options": ()}


def beside_a_neighbour(bench: Bench, circuit: str) -> Result:
    """As when Curio builds a tree. Each request is made once, and must be granted."""
    with smaller_gpu(bench, 24, circuit), gpu_neighbour() as take, bench.daemon(circuit) as daemon:
        bench.prove(daemon, circuit)
        undisturbed = bench.prove(daemon, circuit).milliseconds()
        job = bench.start(daemon, circuit)
        time.sleep(undisturbed / 3e3)
        back = [round(take(gibibytes * GIB) * 1e3) for gibibytes in (5, 3)]
        job.proof()
        return {
            "undisturbed_ms": round(undisturbed),
            "disturbed_ms": round(job.milliseconds()),
            "headroom_back_ms": back,
        }


def queued(bench: Bench, circuit: str) -> Result:
    """What each job adds to a queue's time, against the GPU's own time for it."""
    with bench.daemon(circuit) as daemon:
        preload(daemon, circuit)
        jobs = [bench.start(daemon, circuit) for _ in range(max(bench.runs, 1) + 1)]
        jobs.sort(key=lambda job: job.milliseconds() + job.started * 1e3)
        each = (jobs[-1].ended - jobs[0].ended) * 1e3 / (len(jobs) - 1)
        device = statistics.mean(job.stages()["device_ms"] for job in jobs[1:])
        return {
            "each_ms": round(each),
            "device_ms": round(device),
            "ratio": round(each / device, 3),
        }


def batched(bench: Bench, circuit: str) -> Result:
    """The same for jobs that gather behind the first, and are proved together."""
    with bench.daemon(circuit, batch_size=BATCH_SIZE) as daemon:
        preload(daemon, circuit)
        first = bench.start(daemon, circuit)
        daemon.wait_for_jobs(1)
        while not (first.ended or daemon.status()["gpu_workers"][0]["state"] != "idle"):
            time.sleep(0.01)
        jobs = [bench.start(daemon, circuit) for _ in range(BATCH_SIZE)]
        sizes = [job.stages()["batch"] for job in jobs]
        each = (max(job.ended for job in jobs) - first.ended) * 1e3 / len(jobs)
        return {"each_ms": round(each), "batch_sizes": sizes, "stages": mean_stages(jobs)}


def under_seals(bench: Bench, circuit: str, seal: str) -> Result:
    """PoSt on the connection that carries a queue of seals, from the moment that they are sent."""
    winning = circuit.startswith("winning")
    pauses = random.Random(0)
    with bench.daemon(circuit, seal) as daemon:
        preload(daemon, circuit)
        preload(daemon, seal)
        seals = [bench.start(daemon, seal) for _ in range(QUEUED_SEALS)]
        jobs = []
        for _ in range(WINNING_RUNS if winning else max(bench.runs, 1)):
            # Uneven pauses meet the seals in every stage.
            time.sleep(pauses.uniform(0, 0.4) if winning else pauses.uniform(1.5, 2.5))
            jobs.append(bench.prove(daemon, circuit))
            seals += [bench.start(daemon, seal) for each in seals if each.ended]
            for each in [each for each in seals if each.ended]:
                each.proof()
                seals.remove(each)
        for each in seals:
            each.call.cancel()
        slowest = max(jobs, key=Job.milliseconds)
        return spread(job.milliseconds() for job in jobs) | {"slowest": mean_stages([slowest])}
