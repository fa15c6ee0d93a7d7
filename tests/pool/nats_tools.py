"""Stock NATS servers on loopback, a proxy that cuts links, and a bare client.

CZK_NATS_SERVER  the program; by default the distribution's
"""

from __future__ import annotations

import json
import os
import random
import re
import shutil
import socket
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from client import PATIENCE
from harness import ROOT, http_get, wait_until

NATS_SERVER = (
    os.environ.get("CZK_NATS_SERVER") or shutil.which("nats-server") or "/usr/sbin/nats-server"
)
CONTRIB = ROOT / "contrib/nats"
PASSWORDS = {"czk-front": "front-secret", "czk-worker": "worker-secret"}
_claims: list[socket.socket] = []  # keep tests in other processes off the port of a dead server


def server_version() -> tuple[int, ...]:
    words = subprocess.check_output([NATS_SERVER, "--version"], text=True)
    return tuple(map(int, re.findall(r"\d+", words)[:2]))


def free_port() -> int:
    """Below those that the kernel hands out, so that it is still free when a server restarts."""
    while True:
        port = random.randrange(20000, 32000)
        with socket.socket() as probe, socket.socket(socket.AF_UNIX) as claim, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            claim.bind(f"\0czk-test-port-{port}")
            _claims.append(claim.dup())
            return port


class Server:
    """With the accounts of contrib/, and every limit at its default."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.port, self.monitor_port, self.route_port = free_port(), free_port(), free_port()
        self.url = f"nats://127.0.0.1:{self.port}"
        self.config = (
            f'listen: "127.0.0.1:{self.port}"\n'
            f'jetstream {{ store_dir: "{folder}/store" }}\n'
            'include "accounts.conf"\n'
        )
        if server_version() >= (2, 14):  # what later servers will do unasked
            self.config += "feature_flags { js_ack_fc_v2: true }\n"
        self.process: subprocess.Popen[bytes] | None = None
        folder.mkdir()
        shutil.copy(CONTRIB / "accounts.conf", folder)

    def limit(self, **limits: int) -> None:
        """Such as max_file_store, in bytes. Before it starts."""
        settings = "".join(f"{name}: {value}, " for name, value in limits.items())
        self.config = self.config.replace("jetstream { ", "jetstream { " + settings)

    def join(self, servers: list[Server]) -> None:
        routes = [f"nats://127.0.0.1:{server.route_port}" for server in servers]
        self.config += (
            f"server_name: {self.folder.name}\n"
            f'cluster {{ name: czk, listen: "127.0.0.1:{self.route_port}", '
            f"routes: {json.dumps(routes)} }}\n"
        )

    @property
    def log(self) -> str:
        return (self.folder / "log").read_text()

    def start(self) -> None:
        file = self.folder / "server.conf"
        file.write_text(f'{self.config}\nhttp: "127.0.0.1:{self.monitor_port}"\n')
        passwords = {f"CZK_{user[4:].upper()}_PASSWORD": word for user, word in PASSWORDS.items()}
        with (self.folder / "log").open("wb") as log:
            process = subprocess.Popen([NATS_SERVER, "-c", file], env=passwords, stderr=log)
        self.process = process
        wait_until(lambda: "Server is ready" in self.log or process.poll(), "a server")
        if process.poll() is not None:
            raise RuntimeError(f"the server did not start:\n{self.log}")

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()

    def wipe(self) -> None:
        shutil.rmtree(self.folder / "store")

    def jetstream(self) -> Any:
        path = "/jsz?accounts=true&streams=true&consumers=true&config=true"
        return json.loads(http_get(f"127.0.0.1:{self.monitor_port}", path)[1])

    def streams(self) -> dict[str, Any]:
        accounts = self.jetstream().get("account_details", [])
        return {s["name"]: s for account in accounts for s in account.get("stream_detail", [])}

    def waiting_pulls(self) -> int:
        queues = self.streams()["CZK_ORDERS"]["consumer_detail"]
        return sum(queue["num_waiting"] for queue in queues)

    def messages(self) -> dict[str, int]:
        """How many each stream holds, for those that hold any."""
        counts = {name: stream["state"]["messages"] for name, stream in self.streams().items()}
        return {name: count for name, count in counts.items() if count}


class Proxy:
    """A link to one server. When it is cut both ends know, and when it is muted neither does."""

    def __init__(self, server: Server) -> None:
        self._target = ("127.0.0.1", server.port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"nats://127.0.0.1:{self._listener.getsockname()[1]}"
        self._state = "open"
        self.delay = 0.0  # seconds, in each direction
        self.renewals = 0  # of leases, that have gone through
        self._sockets: list[socket.socket] = []
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        while True:
            try:
                near = self._listener.accept()[0]
            except OSError:
                return
            try:
                far = socket.create_connection(self._target)
            except OSError:
                near.close()
                continue
            self._sockets += [near, far]
            for ends in ((near, far), (far, near)):
                ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source: socket.socket, sink: socket.socket) -> None:
        with suppress(OSError):
            while (data := source.recv(1 << 16)) and self._state != "cut":
                time.sleep(self.delay)
                if self._state == "open":
                    sink.sendall(data)
                    self.renewals += data.count(b"\r\n+WPI\r\n")
        for end in (source, sink):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def _drop_connections(self) -> None:
        sockets, self._sockets = self._sockets, []
        for end in sockets:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def cut(self) -> None:
        self._state = "cut"
        self._drop_connections()

    def mute(self) -> None:
        self._state = "mute"

    def heal(self) -> None:
        """Connections that have lost bytes end, and new ones work."""
        self.cut()
        self._state = "open"

    def close(self) -> None:
        self.cut()
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()


class BareClient:
    """Speaks NATS's protocol by hand. `say` gives all that the server says in return."""

    def __init__(self, server: Server, user: str | None = None) -> None:
        self._socket = socket.create_connection(("127.0.0.1", server.port), PATIENCE)
        self._lines = self._socket.makefile("rb")
        self.info = json.loads(self._lines.readline().removeprefix(b"INFO"))
        identity = {"user": user, "pass": PASSWORDS[user]} if user else {}
        self._unsent = b"CONNECT %s\r\n" % json.dumps(identity | {"verbose": False}).encode()

    def __enter__(self) -> BareClient:
        return self

    def __exit__(self, *exception: object) -> None:
        self._lines.close()
        self._socket.close()

    def say(self, words: bytes) -> bytes:
        self._socket.sendall(self._unsent + words + b"PING\r\n")
        self._unsent = heard = b""
        with suppress(ConnectionResetError):
            while (line := self._lines.readline()) not in (b"PONG\r\n", b""):
                heard += b"" if line == b"PING\r\n" else line
        return heard

    def subscribe(self, subject: str) -> bytes:
        return self.say(f"SUB {subject} {random.getrandbits(32)}\r\n".encode())

    def publish(self, subject: str, message: bytes = b"") -> bytes:
        return self.say(b"PUB %s %d\r\n%s\r\n" % (subject.encode(), len(message), message))

    def ask(self, subject: str, message: bytes = b"") -> Any:
        """JetStream's answer to a front."""
        inbox = f"_INBOX_czk_front.{random.getrandbits(64)}"
        self.subscribe(inbox)
        head = f"PUB {subject} {inbox} {len(message)}\r\n"
        self._socket.sendall(head.encode() + message + b"\r\n")
        while not self._lines.readline().startswith(b"MSG"):
            pass
        return json.loads(self._lines.readline())
