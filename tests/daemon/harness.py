"""Runs a daemon in a temporary folder, for tests and benchmarks. Needs only grpcio and protobuf.

    with Daemon(dev_keys("wpost-2k"), {"scheduler.max_queue": 2}) as daemon:
        result = daemon.client.prove(load_request("wpost-2k", requestId="a"))

CZK_BINARY         the program; by default build/czk
CZK_TEST_BACKENDS  such as "cpu,cuda"; by default "cpu"
CZK_TEST_KEYS      where development keys are kept between runs; by default beside the program
CZK_REFERENCE      the reference; by default where `make reference` puts it
CZK_REFERENCE_DIR  by default tests/reference
"""

from __future__ import annotations

import base64
import fcntl
import http.client
import json
import os
import re
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from client import PATIENCE, Client, status_name

T = TypeVar("T")

ROOT = Path(__file__).resolve().parents[2]
CZK = Path(os.environ.get("CZK_BINARY", ROOT / "build/czk")).resolve()
BACKENDS = os.environ.get("CZK_TEST_BACKENDS", "cpu").replace(",", " ").split()
KEYS = Path(os.environ.get("CZK_TEST_KEYS", CZK.parent / "test-keys")).resolve()
REQUESTS = Path(os.environ.get("CZK_REFERENCE_DIR", ROOT / "tests/reference")) / "requests"
REFERENCE = Path(os.environ.get("CZK_REFERENCE", ROOT / "build/reference/release/czk-reference"))

SIZES = ("2k", "8m", "512m", "32g", "64g")
# The newest registered proof that czk and the reference can both make, at 2 KiB.
FIRST_REGISTERED = {"porep": 5, "snap": 0, "wpost": 10, "winning": 0}
CIRCUITS = [f"{kind}-{size}" for kind in FIRST_REGISTERED for size in SIZES]


def kind_and_number(circuit: str) -> tuple[str, int]:
    """A circuit as czk's `gen` and the reference's `request` name it."""
    kind, size = circuit.split("-")
    return kind, FIRST_REGISTERED[kind] + SIZES.index(size)


UNSOUND_SECTOR = "998445"


def wait_until(condition: Callable[[], T | None], what: str = "a condition") -> T:
    """The first true value that `condition` gives."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.01)
    return value


def clean_environment() -> dict[str, str]:
    """This process's variables, less those that configure a daemon."""
    return {k: v for k, v in os.environ.items() if not re.match("RUST_LOG|CUZK_|FIL_|NOTIFY", k)}


def load_request(name: str, **fields: Any) -> dict[str, Any]:
    """A ProveRequest of tests/reference/requests, with some fields of `submit` replaced."""
    return {"submit": json.loads((REQUESTS / f"{name}.json").read_text())["submit"] | fields}


def unsound_request(**fields: Any) -> dict[str, Any]:
    """A WindowPoSt with a wrong Merkle path. It needs its key and a GPU like a good one, and then
    fails at a small part of a proof's cost."""
    request = load_request("wpost-2k", **fields)
    sectors = request["submit"]["vanillaProofs"]
    damaged = bytearray(base64.b64decode(sectors[0]))
    damaged[140] ^= 1  # the first sibling of the first path
    sectors[0] = base64.b64encode(damaged).decode()
    return request


def was_found_unsound(result: Any) -> bool:
    """Whether an AwaitProofResponse is the full answer to an unsound_request."""
    return status_name(result) == "FAILED" and UNSOUND_SECTOR in result.error_message


def dev_keys(*circuits: str) -> Path:
    """A shared folder with the development keys of just these circuits. Do not change it."""
    together = KEYS / "sets" / ("+".join(sorted(circuits)) or "none")
    together.mkdir(parents=True, exist_ok=True)
    for circuit in circuits:
        with (KEYS / f"{circuit}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            folder = KEYS / circuit
            if not folder.exists():
                with tempfile.TemporaryDirectory(dir=KEYS) as scratch:
                    made = Path(scratch) / circuit
                    command = ["setup", circuit, "--params", made, "--backend", BACKENDS[-1]]
                    subprocess.run([CZK, *command], check=True, stdout=subprocess.DEVNULL)
                    made.rename(folder)
            for file in folder.iterdir():
                if not (together / file.name).exists():
                    os.link(file, together / file.name)
    return together


def verifies(request: dict[str, Any], proof: bytes, params: Path) -> bool:
    """What `czk verify` says of a proof for a ProveRequest."""
    with tempfile.TemporaryDirectory() as scratch:
        files = Path(scratch) / "request.json", Path(scratch) / "proof"
        files[0].write_text(json.dumps(request))
        files[1].write_bytes(proof)
        command = [CZK, "verify", *files, "--params", params, "--dev-keys"]
        return subprocess.run(command, capture_output=True, check=False).returncode == 0


def connect(address: str) -> socket.socket:
    """A plain connection to "unix://PATH" or "HOST:PORT"."""
    if not address.startswith("unix://"):
        host, _, port = address.rpartition(":")
        return socket.create_connection((host.strip("[]"), int(port)), PATIENCE)
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.connect(address.removeprefix("unix://"))
    except OSError:
        connection.close()
        raise
    connection.settimeout(PATIENCE)
    return connection


def http_get(address: str, path: str) -> tuple[http.client.HTTPResponse, bytes]:
    connection = http.client.HTTPConnection("localhost")
    connection.sock = connect(address)
    try:
        connection.request("GET", path)
        response = connection.getresponse()
        return response, response.read()
    finally:
        connection.close()


def read_log(pid: int, path: Path) -> str:
    """All that a process has logged so far. A thread writes it, which must have gone to sleep."""

    def writer_is_busy() -> bool:
        with suppress(OSError):  # a thread or the process has ended
            for thread in Path(f"/proc/{pid}/task").iterdir():
                stat = (thread / "stat").read_text()
                if "(czk-log) " in stat:
                    return re.search(r"\) [RD]", stat) is not None
        return False

    wait_until(lambda: not writer_is_busy() and not writer_is_busy(), "the log to be written")
    return path.read_text(errors="replace")


def _first(addresses: str | list[str]) -> str:
    return addresses if isinstance(addresses, str) else addresses[0]


class Daemon:
    """`czk serve` on sockets of its own. `config` maps "table.key" to a value.

    As a context manager it waits until the daemon answers, and in the end demands a clean exit.
    """

    def __init__(
        self,
        params: Path,
        config: dict[str, Any] | None = None,
        *,
        backend: str = BACKENDS[0],
        flags: Sequence[str] = ("--dev-keys",),
        environment: dict[str, str] | None = None,
        program: Sequence[str | Path] = (CZK, "serve"),
        pass_fds: Sequence[int] = (),
        stderr: int | None = None,  # a descriptor, in place of the file that `log` reads
        address: str | None = None,  # for `client`; by default the first of daemon.listen
    ) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="czk-")
        self.folder = Path(self._scratch.name)
        self.params = params
        settings: dict[str, Any] = {
            "daemon.listen": f"unix://{self.folder}/rpc.sock",
            "daemon.status_listen": f"unix://{self.folder}/status.sock",
            "srs.param_cache": str(params),
            "memory.safety_margin": "256MiB",  # the default is most of a small machine
            **(config or {}),
        }
        self.address = address or _first(settings["daemon.listen"])
        self.status_address = _first(settings["daemon.status_listen"])
        file = self.folder / "czk.toml"
        file.write_text("".join(f"{k} = {json.dumps(v)}\n" for k, v in settings.items()))
        with (self.folder / "log").open("wb") as log:
            self.process = subprocess.Popen(
                [*program, "--config", file, "--backend", backend, *flags],
                env=clean_environment() | (environment or {}),
                stdin=subprocess.DEVNULL,
                stderr=log if stderr is None else stderr,
                pass_fds=pass_fds,
                start_new_session=True,
            )
        self._client: Client | None = None

    def __enter__(self) -> Daemon:
        try:
            self.client.health()
        except BaseException:
            self.discard()
            raise
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        try:
            if failure is not None:
                print(self.log)
            elif self.process.returncode is None and self.stop() != 0:
                raise RuntimeError(f"exit status {self.process.returncode}:\n{self.log}")
            elif re.search("Sanitizer|runtime error:", self.log):  # perhaps in a GPU's process
                raise RuntimeError(f"a sanitizer's report:\n{self.log}")
        finally:
            self.discard()

    # ---- Asking it ----

    def _while_alive(self, condition: Callable[[], T | None], what: str) -> T:
        def check() -> T | None:
            ended = self.process.poll() is not None
            value = condition()
            if ended and not value:
                raise RuntimeError(f"the daemon ended before {what}:\n{self.log}")
            return value

        return wait_until(check, what)

    def _listens(self) -> bool:
        try:
            connect(self.address).close()
        except (FileNotFoundError, ConnectionRefusedError):
            return False
        return True

    @property
    def client(self) -> Client:
        """A connection that lasts as long as the daemon. For another, make a Client."""
        if self._client is None:
            self._while_alive(self._listens, "it listened")
            self._client = Client(self.address)
        return self._client

    @property
    def log(self) -> str:
        """Its standard error so far."""
        return read_log(self.process.pid, self.folder / "log")

    def wait_for_log(self, pattern: str) -> re.Match[str]:
        return self._while_alive(lambda: re.search(pattern, self.log), f"it logged {pattern!r}")

    def tcp_address(self, purpose: str = "gRPC") -> str:
        """The loopback port that it was given for "127.0.0.1:0"."""
        return self.wait_for_log(rf"serving {purpose} on (127\S+)")[1]

    def status(self) -> Any:
        """The JSON of /status."""
        return json.loads(http_get(self.status_address, "/status")[1])

    def metrics(self) -> dict[str, float]:
        """The samples of /metrics, by name with labels."""
        lines = http_get(self.status_address, "/metrics")[1].decode().splitlines()
        samples = (line.rpartition(" ") for line in lines if line and not line.startswith("#"))
        return {name: float(value) for name, _, value in samples}

    def unfinished_jobs(self) -> list[Any]:
        ended = ("completed", "failed", "cancelled")
        return [job for job in self.status()["pipelines"] if job["state"] not in ended]

    def wait_for_jobs(self, count: int) -> None:
        """Waits until exactly that many jobs are unfinished."""
        self._while_alive(lambda: len(self.unfinished_jobs()) == count, f"it had {count} jobs")

    def wait_for_gpus(self) -> Any:
        """Gives the status in which all worked."""

        def working() -> Any:
            status = self.status()
            return all(gpu["usable"] for gpu in status["gpu_workers"]) and status

        return self._while_alive(working, "its GPUs worked")

    # ---- Steering it ----

    @contextmanager
    def gpus_paused(self) -> Iterator[None]:
        """Stops the GPUs' processes meanwhile, so that no good job can finish."""
        for gpu in self.wait_for_gpus()["gpu_workers"]:
            os.kill(gpu["pid"], signal.SIGSTOP)
        try:
            yield
        finally:
            self.resume_gpus()

    def resume_gpus(self) -> None:
        self._signal_group(signal.SIGCONT)

    def _signal_group(self, number: int) -> None:
        if self.process.poll() is None:
            os.killpg(self.process.pid, number)

    def disconnect(self) -> None:
        """Closes `client`; the next use makes a new one."""
        if self._client is not None:
            self._client.close()
            self._client = None

    def wait(self) -> int:
        """Its exit status, once it has ended."""
        return self.process.wait(PATIENCE)

    def stop(self) -> int:
        """Closes `client`, sends SIGTERM, and gives the exit status."""
        self.disconnect()
        self.process.terminate()
        return self.wait()

    def discard(self) -> None:
        """Kills whatever is left of it, and removes its folder."""
        self.disconnect()
        self._signal_group(signal.SIGKILL)
        self.process.wait()
        self._scratch.cleanup()
