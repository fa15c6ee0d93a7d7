""".ci/run passes only if each of its steps ran and passed. Here its commands are stand-ins."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def run_ci(tree, **bodies):
    """The exit status, and how each step ended. `bodies` replace the stand-ins that just pass.
    All that it printed is in tree/output."""
    for folder in (".ci", "scripts", "bin"):
        (tree / folder).mkdir()
    shutil.copy(ROOT / ".ci/run", tree / ".ci")
    names = [f"scripts/{script.name}" for script in (ROOT / "scripts").iterdir()]
    names += [f"bin/{name}" for name in ("make", "micromamba", "renice", "env")]
    for path in map(tree.joinpath, names):
        path.write_text(f"#!/bin/sh\n{bodies.get(path.name, 'true')}\n")
        path.chmod(0o755)
    environment = {"PATH": f"{tree}/bin:{os.environ['PATH']}"}
    result = subprocess.run(
        ["bash", tree / ".ci/run"], env=environment, capture_output=True, text=True, check=False
    )
    (tree / "output").write_text(result.stdout)
    summary = result.stdout.partition("======== Results")[2]
    ends = re.findall(r"^(\S+) +(passed|FAILED|DID NOT RUN)", summary, re.MULTILINE)
    return result.returncode, dict(ends)


def test_it_passes_when_every_step_does(tmp_path):
    status, ends = run_ci(tmp_path)
    assert status == 0
    assert set(ends.values()) == {"passed"}
    assert ends.keys() == {log.name for log in (tmp_path / "build/ci").iterdir()} - {"results"}
    assert {"rust", "toolkit", "lint", "asan-ubsan", "conformance"} <= ends.keys()


def test_one_failed_step_fails_it(tmp_path):
    status, ends = run_ci(tmp_path, make='[ "$1" != fuzz ]')
    assert status == 1
    assert {name: end for name, end in ends.items() if end != "passed"} == {"fuzz": "FAILED"}


def test_the_end_of_its_output_says_why_a_step_failed(tmp_path):
    run_ci(tmp_path, make='seq 1000; [ "$1" != demo ] || { echo the cause; false; }')
    assert "the cause" in (tmp_path / "output").read_text().splitlines()[-40:]


@pytest.mark.parametrize("death", ["false", "kill -KILL $PPID"])
def test_a_lane_that_dies_between_steps_fails_it(tmp_path, death):
    status, ends = run_ci(tmp_path, renice=death)
    assert status == 1
    assert ends["lint"] == ends["conformance"] == "DID NOT RUN"
    assert "FAILED" not in ends.values()
