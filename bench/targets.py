"""Judges results of bench/run.py against czk's targets, which are set for an H100 and 16 cores."""

from __future__ import annotations

import argparse
from dataclasses import dataclass
from pathlib import Path

from results import Steps, read_results

Figure = tuple[str, str]  # a step, and a field of its result


@dataclass
class Target:
    name: str
    unit: str
    required: float | None
    aim: float
    figure: Figure
    divided_by: Figure | float

    def measured(self, steps: Steps) -> float | None:
        top, bottom = (
            steps.get(each[0], {}).get(each[1]) if isinstance(each, tuple) else each
            for each in (self.figure, self.divided_by)
        )
        return None if top is None or bottom is None else top / bottom

    def verdict(self, value: float) -> str:
        if self.required is None:
            return "aim met" if value <= self.aim else "short of the aim"
        sign = 1 if self.aim < self.required else -1
        if sign * value <= sign * self.aim:
            return "aim met"
        return "required met" if sign * value <= sign * self.required else "MISSED"


def seconds(name: str, required: float, aim: float, step: str, field: str = "median_ms") -> Target:
    return Target(name, "s", required, aim, (step, field), 1000)


def on_small_gpu(circuit: str, gb: int, aim: float) -> Target:
    figures = (f"{circuit}:{gb}GB-left", "median_ms"), (circuit, "median_ms")
    return Target(f"{circuit} on a GPU of {gb} GB", "times", None, aim, *figures)


def on_cpu(circuit: str, path: str, required: float, aim: float) -> Target:
    figures = (f"{circuit}:cpu", "bellperson_seconds"), (f"{circuit}:cpu", f"{path}_seconds")
    return Target(f"CPU, {circuit}, {path.upper()}", "times faster", required, aim, *figures)


TARGETS = [
    seconds("PoRep, prepared key, empty sector", 5.0, 4.0, "porep-32g:prepared"),
    seconds("PoRep, prepared key, with deals", 5.7, 4.6, "porep-32g:deals"),
    seconds("PoRep, proving key", 7.8, 6.5, "porep-32g"),
    seconds("SnapDeals, prepared key", 6.8, 5.5, "snap-32g:prepared"),
    seconds("WindowPoSt, 2,349 sectors", 2.6, 2.0, "wpost-32g"),
    seconds("WindowPoSt, 100 sectors", 1.5, 1.0, "wpost-32g:100sectors"),
    Target("WinningPoSt", "ms", 35, 25, ("winning-32g", "median_ms"), 1),
    Target("G1 MSM of 2^26", "ms", 235, 195, ("kernels:26", "msm-g1_ms"), 1),
    *(on_small_gpu(circuit, 10, 1.5) for circuit in ("porep-32g", "wpost-32g")),
    *(on_small_gpu(circuit, 8, 2.0) for circuit in ("porep-32g", "wpost-32g")),
    seconds("Start to first PoRep proof", 25, 15, "porep-32g", "start_to_proof_ms"),
    seconds("Host time for one PoRep", 1, 0.3, "porep-32g", "host_ms"),
    on_cpu("porep-2k", "ifma", 3, 5),
    on_cpu("winning-2k", "ifma", 2, 3),
    on_cpu("wpost-8m", "ifma", 2, 3),
    *(on_cpu(circuit, "adx", 1.2, 1.5) for circuit in ("porep-2k", "winning-2k", "wpost-8m")),
]


def table(steps: Steps) -> str:
    """In Markdown. Empty if no target was measured."""
    values = [target.measured(steps) for target in TARGETS]
    lines = ["| Target | Measured | Required | Aim | Verdict |", "|---|--:|--:|--:|---|"]
    for target, value in zip(TARGETS, values, strict=True):
        shown = "" if value is None else f"{value:.2f} {target.unit}"
        verdict = "not measured" if value is None else target.verdict(value)
        required = target.required or "none"
        lines.append(f"| {target.name} | {shown} | {required} | {target.aim} | {verdict} |")
    return "\n".join(lines) if any(values) else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="+", type=Path, help="results.json of one run or several")
    steps, _gpu = read_results(parser.parse_args().results)
    print(table(steps) or "These results measure no target.")


if __name__ == "__main__":
    main()
