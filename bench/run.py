"""Measures czk through its socket, from a request's bytes to the verified reply.

A step is one of:
  ID            one job at a time, such as porep-32g
  ID:once       a single proof
  ID:queued     several jobs at once
  ID:batched    the same with scheduler.max_batch_size = 3
  ID:SEAL       a PoSt under a queue of seals, such as winning-32g:porep-32g
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/daemon"))

import scenarios
from harness import CIRCUITS, CZK
from material import Material

# In an order that needs few keys at a time.
DEFAULT_STEPS = [
    "snap-32g",
    "winning-32g",
    "porep-32g",
    "porep-32g:queued",
    "porep-32g:batched",
    "winning-32g:porep-32g",
    "wpost-32g:porep-32g",
    "wpost-32g",
]


def checked_step(step: str) -> str:
    circuit, _, how = step.partition(":")
    if circuit not in CIRCUITS or how not in ("", "once", "queued", "batched", *CIRCUITS):
        raise argparse.ArgumentTypeError(f"unknown step {step!r}; see --help")
    return step


def setting(text: str) -> tuple[str, object]:
    key, _, value = text.partition("=")
    return key, int(value) if value.isdigit() else value


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("steps", nargs="*", type=checked_step, metavar="STEP", help=" ".join(DEFAULT_STEPS))
    add("--backend", default="cuda", choices=("cpu", "cuda"))
    add("--runs", type=int, default=3, help="timed jobs in each step; WinningPoSt has 50")
    add("--keys", type=Path, default=CZK.parent / "bench-keys", help="where keys are made")
    add("--prepared", action="store_true", help="prove with prepared keys")
    add("--discard-keys", action="store_true", help="delete each new key after its last step")
    add("--out", type=Path, default=CZK.parent / "bench", help="for results.json and the proofs")
    add("--set", type=setting, action="append", default=[], help="as gpus.memory_cap=16GiB")
    return parser.parse_args()


def run_step(bench: scenarios.Bench, step: str) -> scenarios.Result:
    circuit, _, how = step.partition(":")
    if how in CIRCUITS:
        return scenarios.under_seals(bench, circuit, how)
    if how == "once":
        return scenarios.alone(replace(bench, runs=0), circuit)
    plain = {"": scenarios.alone, "queued": scenarios.queued, "batched": scenarios.batched}
    return plain[how](bench, circuit)


def show(result: scenarios.Result) -> str:
    """Stages that took no time are left out."""
    return " ".join(
        f"\n    {name}: {show(value)}\n   " if isinstance(value, dict) else f"{name}={value}"
        for name, value in result.items()
        if name != "samples" and (value or name in ("allocations", "other_ms"))
    )


def main() -> None:
    arguments = parse_arguments()
    steps = arguments.steps or DEFAULT_STEPS
    material = Material(arguments.keys, arguments.backend, arguments.prepared)
    bench = scenarios.Bench(material, arguments.runs, dict(arguments.set), arguments.out)
    build = json.loads(subprocess.check_output([CZK, "--version", "--json"]))
    results: dict[str, scenarios.Result] = {}
    arguments.out.mkdir(parents=True, exist_ok=True)
    for done, step in enumerate(steps, 1):
        results[step] = run_step(bench, step)
        print(f"{step}: {show(results[step]).rstrip()}", flush=True)
        report = {
            "version": build["version"],
            "commit": build["commit"],
            "card": bench.card,
            "config": bench.config,
            "prepared": material.prepared,
            "setup_seconds": material.setup_seconds,
            "steps": results,
        }
        (arguments.out / "results.json").write_text(json.dumps(report, indent=1) + "\n")
        still_needed = {part for later in steps[done:] for part in later.split(":")}
        for circuit in set(step.split(":")) - still_needed if arguments.discard_keys else ():
            material.discard_key(circuit)


if __name__ == "__main__":
    main()
