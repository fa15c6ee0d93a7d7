"""scripts/install-packages, with stand-ins for the system's package tools."""

import os

import pytest
from harness import ROOT
from programs import DONE, run


@pytest.fixture
def install(tmp_path):
    """install(missing, *arguments) gives what the script says, and its calls of apt-get."""
    stand_ins = {
        "dpkg-query": 'case " $MISSING " in *" $4 "*) exit 1 ;; esac; printf "installed "',
        "apt-get": f'echo "$*" >>{tmp_path}/calls',
        "sudo": '"$@"',
    }
    for name, body in stand_ins.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    (tmp_path / "calls").touch()

    def run_script(missing, *arguments):
        environment = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "MISSING": missing}
        result = run(ROOT / "scripts/install-packages", arguments, DONE, env=environment)
        return result.stderr, (tmp_path / "calls").read_text().splitlines()

    return run_script


def test_it_installs_just_what_is_missing_and_says_so(install):
    said, (update, installation) = install("cmake libcmocka-dev shellcheck", "test")
    assert "Installing missing packages with apt-get: cmake libcmocka-dev\n" in said
    assert update.endswith(" update")
    assert installation.endswith(" install --yes --no-install-recommends cmake libcmocka-dev")


def test_with_nothing_missing_it_is_silent(install):
    assert install("libcmocka-dev", "build") == ("", [])


def test_a_check_only_warns(install):
    said, calls = install("cmake", "--check", "build")
    assert "Not installed: cmake\n" in said
    assert calls == []
