"""The benchmark's verdicts and its chart, from made-up results."""

import json
import xml.etree.ElementTree as ET

import chart
import pytest
import targets
from results import read_results

PEER = {
    "czk_first_seconds": 12,
    "partitions": 10,
    "partitions_proved": 10,
    "bytes_equal": True,
    "batches": [{}, {}],
    "prover_seconds": 40,
    "synthesis_seconds": 160,
}
STEPS = {
    "porep-32g": {"mean_ms": 10000, "median_ms": 7000, "start_to_proof_ms": 25001, "host_ms": 300},
    "porep-32g:10GB-left": {"median_ms": 7700},
    "porep-32g:8GB-left": {"median_ms": 28700},
    "porep-32g:supraseal": PEER,
    "porep-2k:cpu": {"threads": 16, "bellperson_seconds": 12, "ifma_seconds": 3, "adx_seconds": 11},
}


def test_verdicts():
    rows = [line.strip("| ").split(" | ") for line in targets.table(STEPS).splitlines()[2:]]
    assert {row[0]: (row[1], row[4]) for row in rows if row[4] != "not measured"} == {
        "PoRep, proving key": ("7.00 s", "required met"),
        "porep-32g on a GPU of 10 GB": ("1.10 times", "aim met"),
        "porep-32g on a GPU of 8 GB": ("4.10 times", "short of the aim"),
        "Start to first PoRep proof": ("25.00 s", "MISSED"),
        "Host time for one PoRep": ("0.30 s", "aim met"),
        "CPU, porep-2k, IFMA": ("4.00 times faster", "required met"),
        "CPU, porep-2k, ADX": ("1.09 times faster", "MISSED"),
    }


@pytest.mark.parametrize("options", [{"prepared": True}, {"config": {"gpus.memory_cap": "10GB"}}])
def test_a_step_that_options_changed_is_not_judged(tmp_path, options):
    plain = {"card": "H100", "prepared": False, "config": {}, "steps": STEPS}
    changed = plain | options | {"card": "", "steps": {"porep-32g": {"mean_ms": 1}}}
    (tmp_path / "a").write_text(json.dumps(plain))
    (tmp_path / "b").write_text(json.dumps(changed))
    assert read_results([tmp_path / "a", tmp_path / "b"]) == (STEPS, "H100")


def test_bars_are_as_long_as_their_times():
    svg = ET.fromstring(chart.draw(chart.panels_of(STEPS, "A & B")))
    widths = [float(box.get("width")) for box in svg.findall("{*}rect")[1:]]
    czk, proving, synthesis, _key, _other_key, ifma, adx, bellperson = widths
    assert [proving / czk, synthesis / czk] == pytest.approx([4, 16], rel=0.01)
    assert [adx / ifma, bellperson / ifma] == pytest.approx([11 / 3, 4], rel=0.01)
    assert "32 GiB PoRep on A & B" in svg.itertext()


def test_a_part_of_a_proof_is_labelled():
    steps = STEPS | {"porep-32g:supraseal": PEER | {"partitions_proved": 4}}
    assert "only the first 4 of 10 partitions" in chart.draw(chart.panels_of(steps, ""))
