"""Proves one request under one key with czk, and with bellperson and supraseal-c2."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cpu_peer import BLINDING, czk_on, prove
from harness import REFERENCE, REQUESTS, verifies
from material import Material
from scenarios import Result

SUPRASEAL = Path(os.environ.get("CZK_SUPRASEAL", REFERENCE.with_name("czk-supraseal")))
PROOF_BYTES = 192
POINTS = {"A": slice(0, 48), "B": slice(48, 144), "C": slice(144, 192)}
LARGEST_BATCH = 10  # as in Filecoin's crates
SPARE_BYTES = 2 << 30  # for the driver, the request and the sums' gathered bases


@dataclass
class Limits:
    batch: int | None  # partitions at once; by default as many as memory allows
    first: int | None  # partitions in all


def available_bytes() -> int:
    kib = dict(re.findall(r"(\w+): +(\d+)", Path("/proc/meminfo").read_text()))
    total, available = (int(kib[name]) << 10 for name in ("MemTotal", "MemAvailable"))
    container = Path("/sys/fs/cgroup/memory.max")
    if container.exists() and (limit := container.read_text().strip()).isdigit():
        available -= max(total - int(limit), 0)
    return available


def partition_bytes(circuit: str) -> int:
    """bellperson holds a, b, c and the witness, at 32 bytes an entry, and supraseal a little more.
    A PoSt is synthesized in parts that are then joined, and so is held twice."""
    shapes = map(json.loads, (REQUESTS.parent / "shapes.jsonl").read_text().splitlines())
    shape = next(each for each in shapes if each["circuit"] == circuit)
    copies = 2 if circuit.startswith(("wpost", "winning")) else 1.02
    return int(copies * 32 * (3 * shape["rows"] + shape["aux"]))


def batch_that_fits(circuit: str, keys: Path, discards_key: bool) -> int:
    """Supraseal pins a whole copy of the key. A file in tmpfs is one more, until it is deleted."""
    room = available_bytes() - SPARE_BYTES - next(keys.glob("*.params")).stat().st_size
    system = subprocess.check_output(["stat", "--file-system", "--format=%T", keys], text=True)
    if room > 0 and discards_key and system.strip() == "tmpfs":
        room += sum(file.stat().st_size for file in keys.iterdir())
    if (lack := partition_bytes(circuit) - room) > 0:
        raise RuntimeError(f"supraseal needs {lack / 2**30:.1f} GiB more memory for {circuit}")
    return min(room // partition_bytes(circuit), LARGEST_BATCH)


def events_of(command: list[str | Path]) -> Iterator[dict[str, Any]]:
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as peer:
        assert peer.stdout
        try:
            yield from map(json.loads, peer.stdout)
            if peer.wait() != 0:
                raise RuntimeError(f"{command[0]} ended with status {peer.returncode}")
        finally:
            peer.kill()


@dataclass
class Judge:
    request: Path
    expected: bytes  # czk's proof, which it has verified
    vk_folder: Path

    def is_equal(self, partition: int, theirs: bytes) -> bool:
        """Prints the finding. If they differ: where, and whether the peer's proof is valid."""
        start, end = partition * PROOF_BYTES, (partition + 1) * PROOF_BYTES
        ours = self.expected[start:end]
        name = f"  partition {partition + 1} of {len(self.expected) // PROOF_BYTES}"
        if theirs == ours:
            print(f"{name}: the bytes equal czk's", flush=True)
            return True
        points = ", ".join(point for point, at in POINTS.items() if ours[at] != theirs[at])
        spliced = self.expected[:start] + theirs + self.expected[end:]
        valid = verifies(json.loads(self.request.read_text()), spliced, self.vk_folder)
        print(f"{name}: DIFFERS in {points}; the peer's proof is {'valid' if valid else 'invalid'}")
        print(f"    czk  {ours.hex()}\n    peer {theirs.hex()}", flush=True)
        return False


def compare(
    material: Material, circuit: str, limits: Limits, discards_key: bool
) -> Iterator[Result]:
    """The result so far, after each partition. Its times are those of the partitions proved."""
    with material.request_file(circuit) as request, tempfile.TemporaryDirectory() as vk_folder:
        with material.key_folder([circuit]) as keys:
            ours, expected = prove(czk_on(material.backend), request, keys)
        partitions = len(expected) // PROOF_BYTES
        keys = material.key(circuit)
        shutil.copy(next(keys.glob("*.vk")), vk_folder)
        judge = Judge(request, expected, Path(vk_folder))
        equal = True
        discards_key &= material.is_new(circuit)
        batch = limits.batch or batch_that_fits(circuit, keys, discards_key)
        options = ["--batch", str(batch), "--first", str(limits.first or partitions)]
        result: Result = {"czk_first_seconds": ours, "partitions": partitions, "batches": []}
        for event in events_of([SUPRASEAL, request, "--params", keys, *BLINDING, *options]):
            if "proof" in event:
                equal &= judge.is_equal(event["partition"], bytes.fromhex(event["proof"]))
                for stage in ("synthesis_seconds", "prover_seconds"):
                    result[stage] = round(sum(each[stage] for each in result["batches"]), 3)
                yield result | {"partitions_proved": event["partition"] + 1, "bytes_equal": equal}
                continue
            event = {k: round(v, 3) if isinstance(v, float) else v for k, v in event.items()}
            print("  peer:", *(f"{name}={value}" for name, value in event.items()), flush=True)
            if material.backend == "cuda" and event.get("prover", "").endswith("on the CPU"):
                raise RuntimeError(f"{SUPRASEAL} was built without CUDA; run `make supraseal`")
            if "batch" in event:
                result["batches"].append({})
            (result["batches"] or [result])[-1].update(event)
            if "key_seconds" in event and discards_key:
                material.discard_key(circuit)
