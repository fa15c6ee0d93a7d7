"""Runs a pool on loopback, for tests and benchmarks. Fronts are czk itself. Workers are by default
czk-simulated, which lies beside it: see simulated/prover.c."""

from __future__ import annotations

import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any

from harness import CZK, REQUESTS, Daemon, kind_and_number, wait_until
from nats_tools import PASSWORDS, Proxy, Server

SIMULATED = CZK.parent / "czk-simulated"
LOW, NORMAL, HIGH, CRITICAL = 1, 2, 3, 4


@cache
def generated(circuit: str) -> dict[str, Any]:
    kind, number = kind_and_number(circuit)
    request: dict[str, Any] = json.loads(subprocess.check_output([CZK, "gen", kind, str(number)]))
    return request


def request_of(circuit: str, **fields: Any) -> dict[str, Any]:
    return {"submit": generated(circuit)["submit"] | fields}


def write_keys(folder: Path, *circuits: str, size: int = 1 << 16) -> Path:
    """Keys for the simulated prover."""
    folder.mkdir(exist_ok=True)
    shapes = map(json.loads, (REQUESTS.parent / "shapes.jsonl").read_text().splitlines())
    inputs = {shape["circuit"]: shape["inputs"] for shape in shapes}
    for circuit in circuits:
        command = [SIMULATED, "setup", circuit, str(inputs[circuit]), str(size), folder]
        subprocess.run(command, check=True)
    return folder


class Member(Daemon):
    def kill(self) -> None:
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


class Front(Member):
    def workers(self) -> dict[str, Any]:
        return {worker["name"]: worker for worker in self.status()["pool"]["workers"]}

    def wait_for_workers(self, *workers: Worker) -> None:
        """Until each is heard to have a GPU and all its keys, and JetStream works."""

        def are_ready() -> bool:
            status = self.status()
            heard = {worker["name"]: len(worker["takes"]) for worker in status["pool"]["workers"]}
            return all(heard.get(w.name) == w.offers for w in workers) and not status["degraded"]

        self._while_alive(are_ready, "its workers were ready")

    def trouble(self) -> str:
        return self.status()["degraded"] or ""

    def wait_for_trouble(self, words: str) -> None:
        """Until status has them, and health and the metrics agree."""

        def is_shown() -> bool:
            return (
                words in self.trouble()
                and self.client.health() == "NOT_SERVING"
                and self.metrics()['czk_problem{problem="pool"}'] == 1
            )

        self._while_alive(is_shown, f"it showed {words!r}")

    def threads(self) -> int:
        return len(list(Path(f"/proc/{self.process.pid}/task").iterdir()))

    def wait_for_orders(self, *, held: int, waiting: int = 0) -> None:
        def are_there() -> bool:
            pool = self.status()["pool"]
            return (pool["orders_held"], pool["orders_waiting"]) == (held, waiting)

        self._while_alive(are_there, f"{held} orders were held and {waiting} waited")


class Worker(Member):
    def __init__(self, name: str, script: Path, act: str, *rest: Any, **options: Any) -> None:
        self.name, self._script = name, script
        self.act(act)
        super().__init__(*rest, environment={"CZK_SIMULATION": str(script)}, **options)
        self.offers = len(list(self.params.glob("*.params")))

    def __enter__(self) -> Worker:
        return self

    def act(self, act: str) -> None:
        draft = self._script.with_suffix(".new")
        draft.write_text(act)
        draft.replace(self._script)

    def begun(self) -> list[tuple[int, int]]:
        """The partitions and the priority of each proof that it has begun."""
        lines = re.findall(r"simulation: began (\d+) partitions at priority (\d)", self.log)
        return [(int(partitions), int(priority)) for partitions, priority in lines]

    def wait_until_begun(self, count: int = 1) -> None:
        self._while_alive(lambda: len(self.begun()) >= count, f"it began {count} proofs")


class Pool(ExitStack):
    """Leaving it stops every member, and demands of each a clean exit."""

    def __init__(self, keys: Path, lease: float = 5, servers: int = 1) -> None:
        super().__init__()
        self.keys, self.lease = keys, lease
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="czk-")))
        self.servers = [Server(self.folder / f"nats-{i}") for i in range(servers)]
        self.server = self.servers[0]
        self.workers: list[Worker] = []
        self.verifying_keys = self.folder / "vk"
        shutil.copytree(keys, self.verifying_keys, ignore=shutil.ignore_patterns("*.params*"))
        for user, password in PASSWORDS.items():
            (self.folder / user).write_text(password + "\n")
        for server in self.servers:
            self.callback(server.kill)
            if servers > 1:
                server.join(self.servers)

    def start_servers(self) -> Pool:
        for server in self.servers:
            server.start()
        return self

    def proxies(self) -> list[Proxy]:
        """One for each server."""
        proxies = [Proxy(server) for server in self.servers]
        for proxy in proxies:
            self.callback(proxy.close)
        return proxies

    def options(
        self,
        role: str,
        name: str,
        config: dict[str, Any] | None = None,
        via: Sequence[Proxy | Server] = (),
    ) -> dict[str, Any]:
        url = ",".join(way.url for way in via or self.servers)
        settings = {
            "cluster.name": name,
            "cluster.user": f"czk-{role}",
            "cluster.password_file": str(self.folder / f"czk-{role}"),
            "cluster.lease": f"{self.lease}s",
            "cluster.replicas": len(self.servers),
            "daemon.drain_timeout": "0s",
        }
        return {"config": settings | (config or {}), "flags": ["--dev-keys", "--cluster", url]}

    def front(
        self,
        config: dict[str, Any] | None = None,
        *,
        name: str = "front",
        keys: Path | None = None,
        via: Sequence[Proxy | Server] = (),
        program: Path = CZK,
        backend: str = "cpu",
        prefix: Sequence[str] = (),
    ) -> Front:
        """By default it has only verifying keys, and so proves nothing itself."""
        options = self.options("front", name, config, via)
        front = Front(
            keys or self.verifying_keys,
            program=(*prefix, program, "serve"),
            backend=backend,
            **options,
        )
        self.enter_context(front)
        return front

    def worker(
        self,
        act: str = "prove",
        config: dict[str, Any] | None = None,
        *,
        keys: Path | None = None,
        via: Sequence[Proxy | Server] = (),
        program: Path = SIMULATED,
        backend: str = "cpu",
        prefix: Sequence[str] = (),
        stderr: int | None = None,
    ) -> Worker:
        name = f"worker-{len(self.workers)}"
        options = self.options("worker", name, config, via)
        options |= {"program": (*prefix, program, "worker"), "backend": backend, "stderr": stderr}
        worker = Worker(name, self.folder / f"{name}.act", act, keys or self.keys, **options)
        self.workers.append(self.enter_context(worker))
        return worker

    def start_workers(self, front: Front, count: int, act: str = "prove") -> list[Worker]:
        """Workers that the front has heard."""
        workers = [self.worker(act) for _ in range(count)]
        front.wait_for_workers(*workers)
        return workers

    def wait_for_items(self, count: int) -> None:
        """Until so many are in the queues on the disk, held or not."""
        wait_until(lambda: self.server.messages().get("CZK_ORDERS", 0) == count, f"{count} items")

    def wait_until_tidy(self, results: int = 0) -> None:
        """Until JetStream holds nothing but the entries of so many jobs of SubmitProof."""

        def is_tidy(server: Server) -> bool:
            streams = server.streams()
            entries = streams.get("CZK_ENTRIES", {}).get("state", {})
            rest = server.messages().keys() - {"CZK_ENTRIES"}
            # A replica in memory that 2.9 has rebuilt may keep deleted messages, for an hour.
            leader = streams.get("CZK_POSTS", {}).get("cluster", {}).get("leader")
            if len(self.servers) > 1 and leader and leader != server.folder.name:
                rest.discard("CZK_POSTS")
            return not rest and entries.get("num_subjects", 0) == results

        try:
            wait_until(lambda: all(map(is_tidy, self.servers)), "empty streams")
        except TimeoutError as error:
            raise TimeoutError(f"left: {[server.messages() for server in self.servers]}") from error
