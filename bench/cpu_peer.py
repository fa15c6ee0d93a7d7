"""Proves the same requests under the same keys with czk's CPU backend and with bellperson."""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/daemon"))

from harness import CZK, REFERENCE, REQUESTS
from material import Material


def prove(command: list[str | Path], circuit: str, keys: Path, cpu: str) -> tuple[float, bytes]:
    """The prover's own `prove_seconds`, and its proof."""
    with tempfile.NamedTemporaryFile() as proof:
        files = [REQUESTS / f"{circuit}.json", proof.name, "--params", keys]
        printed = subprocess.run(
            [*command, *map(str, files), "--blinding", "3", "5"],
            env=os.environ | {"CZK_CPU": cpu},
            capture_output=True,
            check=True,
        ).stdout
        return json.loads(printed)["prove_seconds"], Path(proof.name).read_bytes()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("circuits", nargs="*", default=["porep-2k", "winning-2k", "wpost-8m"])
    parser.add_argument("--keys", type=Path, default=CZK.parent / "bench-keys")
    arguments = parser.parse_args()
    material = Material(arguments.keys, "auto")
    has_ifma = "avx512ifma" in Path("/proc/cpuinfo").read_text()
    for circuit in arguments.circuits:
        keys = material.key(circuit)
        theirs, expected = prove([REFERENCE, "prove"], circuit, keys, "")
        print(f"{circuit}: bellperson {theirs:.3f} s", end="")
        for cpu in ("ifma", "adx") if has_ifma else ("adx",):
            command: list[str | Path] = [CZK, "prove", "--dev-keys", "--backend", "cpu"]
            ours, proof = prove(command, circuit, keys, cpu)
            if proof != expected:
                sys.exit(f"\nthe proofs of {circuit} differ with CZK_CPU={cpu}")
            print(f", {cpu} {ours:.3f} s ({theirs / ours:.1f} times)", end="")
        print(flush=True)


if __name__ == "__main__":
    main()
