"""Keys and requests for the benchmarks, made by the program under test."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from harness import CZK, REQUESTS, kind_and_number


def generate(circuit: str, options: Iterable[str]) -> bytes:
    """A request from `czk gen`, with its default seed."""
    kind, registered = kind_and_number(circuit)
    return subprocess.check_output([CZK, "gen", kind, str(registered), *options])


class Material:
    def __init__(self, keys: Path, backend: str, prepared: Iterable[str]) -> None:
        """`prepared` lists the circuits that need a prepared key beside the proving key."""
        self.keys = keys
        self.backend = backend
        self.prepared = set(prepared)
        self.setup_seconds: dict[str, float] = {}
        self._requests: dict[tuple[str, tuple[str, ...]], dict[str, Any]] = {}
        keys.mkdir(parents=True, exist_ok=True)

    def key(self, circuit: str) -> Path:
        """The folder with that circuit's files, which are made if they are missing."""
        folder = self.keys / circuit
        where = ["--params", str(folder), "--backend", self.backend]
        prepared = circuit in self.prepared
        if not any(folder.glob("*.vk")):
            start = time.monotonic()
            command = ["setup", circuit, *where, *(["--prepared"] if prepared else [])]
            subprocess.run([CZK, *command], check=True, stdout=subprocess.DEVNULL)
            self.setup_seconds[circuit] = round(time.monotonic() - start, 1)
            print(f"setup {circuit}: {self.setup_seconds[circuit]} s", flush=True)
        if prepared and not any(folder.glob("*.prepared")):
            command = ["params", "prepare", circuit, *where, "--dev-keys"]
            subprocess.run([CZK, *command], check=True, stdout=subprocess.DEVNULL)
        return folder

    @contextmanager
    def key_folder(self, circuits: Iterable[str], prepared: bool = False) -> Iterator[Path]:
        """A folder with the keys of just these circuits."""
        with tempfile.TemporaryDirectory(dir=self.keys) as together:
            for circuit in circuits:
                for file in self.key(circuit).iterdir():
                    if prepared or file.suffix != ".prepared":
                        os.link(file, Path(together) / file.name)
            yield Path(together)

    def is_new(self, circuit: str) -> bool:
        """Whether this run made its key. No other is ever discarded."""
        return circuit in self.setup_seconds

    def discard_key(self, circuit: str) -> None:
        if self.is_new(circuit) and (self.keys / circuit).exists():
            shutil.rmtree(self.keys / circuit)

    def discard_prepared_key(self, circuit: str) -> None:
        self.prepared.discard(circuit)
        for file in (self.keys / circuit).glob("*.prepared") if self.is_new(circuit) else ():
            file.unlink()

    def request(self, circuit: str, options: tuple[str, ...] = ()) -> dict[str, Any]:
        if (circuit, options) not in self._requests:
            self._requests[circuit, options] = json.loads(generate(circuit, options))
        return self._requests[circuit, options]

    @contextmanager
    def request_file(self, circuit: str) -> Iterator[Path]:
        """That of a really sealed sector, where the repository has one."""
        if (sealed := REQUESTS / f"{circuit}.json").exists():
            yield sealed
            return
        with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
            json.dump(self.request(circuit), file)
            file.flush()
            yield Path(file.name)
