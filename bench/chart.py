"""Draws czk against its peers as SVG, from results of bench/run.py."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from pathlib import Path

from results import Steps, read_results

WIDTH, MARGIN, ROW = 760, 20, 24
BARS_START, LONGEST_BAR = 210, 470
# With a ground of its own it stays legible where the page's theme is not the system's.
STYLE = """
text { font: 13px system-ui, sans-serif; fill: #1f2328 }
.title { font-size: 14px; font-weight: 600 }
.note { font-size: 12px; fill: #59636e }
.ground { fill: #fff; stroke: #d1d9e0 }
.czk { fill: #0969da }
.peer { fill: #bc4c00 }
.synthesis { fill: #f0b98d }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 }
  .note { fill: #9198a1 }
  .ground { fill: #0d1117; stroke: #3d444d }
  .czk { fill: #4493f8 }
  .peer { fill: #f0883e }
  .synthesis { fill: #8a5630 }
}
"""
KINDS = {"porep": "PoRep", "snap": "SnapDeals", "wpost": "WindowPoSt", "winning": "WinningPoSt"}
UNITS = {"k": "KiB", "m": "MiB", "g": "GiB"}
CPU_PATHS = {"ifma": "czk, AVX-512 IFMA", "adx": "czk, ADX", "portable": "czk, portable"}


@dataclass
class Bar:
    name: str
    seconds: dict[str, float]  # by the style of each part

    @property
    def total(self) -> float:
        return sum(self.seconds.values())


@dataclass
class Panel:
    title: str
    bars: list[Bar]
    note: str = ""


def proof_name(circuit: str) -> str:
    kind, size = circuit.split("-")
    return f"{size[:-1]} {UNITS[size[-1]]} {KINDS[kind]}"


def duration(seconds: float) -> str:
    return f"{seconds:.{2 if seconds < 10 else 1 if seconds < 100 else 0}f} s"


def gpu_panel(steps: Steps, circuit: str, gpu: str) -> Panel:
    peer = steps[f"{circuit}:supraseal"]
    warm = {"czk, prepared key": f"{circuit}:prepared", "czk, proving key": circuit}
    bars = [
        Bar(name, {"czk": steps[step]["mean_ms"] / 1e3})
        for name, step in warm.items()
        if "mean_ms" in steps.get(step, {})
    ] or [Bar("czk, loading its key", {"czk": peer["czk_first_seconds"]})]
    stages = {"peer": peer["prover_seconds"], "synthesis": peer["synthesis_seconds"]}
    bars.append(Bar("bellperson + supraseal-c2", stages))
    proved, wanted, rounds = peer["partitions_proved"], peer["partitions"], len(peer["batches"])
    note = ""
    if not peer["bytes_equal"]:
        note = "The peer's proof differed from czk's, so one of them went wrong."
    elif proved < wanted:
        note = (
            f"The peer's bar is for only the first {proved} of {wanted} partitions; czk's for all."
        )
    elif rounds > 1:
        note = f"For lack of memory the peer took its {wanted} partitions in {rounds} rounds."
    return Panel(f"{proof_name(circuit)} on {gpu or 'the GPU'}", bars, note)


def cpu_panel(steps: Steps, circuit: str) -> Panel:
    result = steps[f"{circuit}:cpu"]
    bars = [
        Bar(name, {"czk": result[f"{path}_seconds"]})
        for path, name in CPU_PATHS.items()
        if f"{path}_seconds" in result
    ]
    bars.append(Bar("bellperson", {"peer": result["bellperson_seconds"]}))
    return Panel(f"{proof_name(circuit)} on {result['threads']} CPU threads", bars)


def panels_of(steps: Steps, gpu: str) -> list[Panel]:
    names = [name.partition(":") for name in steps]
    on_gpu = [gpu_panel(steps, circuit, gpu) for circuit, _, how in names if how == "supraseal"]
    return on_gpu + [cpu_panel(steps, circuit) for circuit, _, how in names if how == "cpu"]


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y}" class="{style}">{escape(words)}</text>'


def box(x: float, baseline: float, width: float, style: str) -> str:
    return (
        f'<rect x="{x:.1f}" y="{baseline - 13}" width="{width:.1f}" height="17" class="{style}"/>'
    )


def draw_bar(bar: Bar, y: int, scale: float) -> Iterator[str]:
    yield text(MARGIN, y, bar.name)
    x = float(BARS_START)
    for style, seconds in bar.seconds.items():
        yield box(x, y, seconds * scale, style)
        x += seconds * scale
    yield text(x + 6, y, duration(bar.total))


def draw_parts(bar: Bar, y: int) -> Iterator[str]:
    for x, style, words in (
        (BARS_START, "peer", "proving on the GPU"),
        (BARS_START + 215, "synthesis", "synthesis on the host"),
    ):
        yield box(x, y, 10, style)
        yield text(x + 16, y, f"{duration(bar.seconds[style])} {words}")


def draw(panels: list[Panel]) -> str:
    shapes: list[str] = []
    y = 30
    for panel in panels:
        shapes.append(text(MARGIN, y, panel.title, "title"))
        scale = LONGEST_BAR / max(bar.total for bar in panel.bars)
        for bar in panel.bars:
            shapes += draw_bar(bar, y := y + ROW, scale)
            if len(bar.seconds) > 1:
                shapes += draw_parts(bar, y := y + ROW)
        if panel.note:
            shapes.append(text(BARS_START, y := y + ROW, panel.note, "note"))
        y += ROW + 14
    caption = "Time for one proof; shorter is better. Each group has one key, and its own scale."
    shapes.append(text(MARGIN, y - 6, caption, "note"))
    height = y + 12
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}"'
        f' viewBox="0 0 {WIDTH} {height}" role="img">',
        "<!-- Made by bench/chart.py -->",
        "<title>The time for one proof by czk and by its peers</title>",
        f"<style>{STYLE}</style>",
        f'<rect x=".5" y=".5" width="{WIDTH - 1}" height="{height - 1}" rx="6" class="ground"/>',
        *shapes,
        "</svg>",
    ]
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="+", type=Path, help="results.json of one run or several")
    panels = panels_of(*read_results(parser.parse_args().results))
    if not panels:
        sys.exit("These results hold no step of a peer, such as porep-32g:supraseal.")
    print(draw(panels))


if __name__ == "__main__":
    main()
