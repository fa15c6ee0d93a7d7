"""czk --version, and the script that finds the commit at every build."""

import json
import os
import re
import shutil
import subprocess

import pytest
from harness import ROOT
from programs import czk


def git(folder, *words):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_SYSTEM": os.devnull}
    command = ["git", *identity, *words]
    return subprocess.check_output(command, cwd=folder, env=environment, text=True).strip()


@pytest.fixture
def source(tmp_path):
    folder = tmp_path / "source"
    (folder / "src").mkdir(parents=True)
    (folder / "cmake").mkdir()
    (folder / "src/a.c").write_text("a")
    (folder / "cmake/archived_commit.txt").write_text("$Format:%H$\n")
    shutil.copy(ROOT / ".gitattributes", folder)
    git(folder, "init", "--quiet")
    git(folder, "add", ".")
    git(folder, "commit", "--quiet", "--message", "First")
    return folder


@pytest.fixture
def look(tmp_path):
    """look(folder) gives the commit and the architectures."""

    def run_script(folder, architectures=""):
        variables = [
            f"-DSOURCE={folder}",
            f"-DTO={tmp_path}/out",
            f"-DARCHITECTURES={architectures}",
        ]
        subprocess.run(
            ["cmake", *variables, "-P", ROOT / "cmake/write_build_info.cmake"], check=True
        )
        return re.findall(r'"(.*)"', (tmp_path / "out").read_text())

    return run_script


def test_what_it_prints():
    facts = json.loads(czk("--version", "--json", env=os.environ | {"CZK_CPU": "portable"}))
    assert re.fullmatch(r"[0-9a-f]{12}(-dirty\.[0-9a-f]{8})?|unknown", facts["commit"])
    assert facts["cpu_instructions"] == "portable"
    assert facts["backends"] == ("cpu cuda" if facts["cuda_architectures"] else "cpu")
    first, second, *_ = czk("--version").splitlines()
    assert re.fullmatch(r"czk \d+\.\d+\.\d+", first)
    assert second == f"commit: {facts['commit']}"


def test_an_unchanged_tree_leaves_the_file_alone(source, look, tmp_path):
    assert look(source) == [git(source, "rev-parse", "HEAD")[:12], ""]
    os.utime(tmp_path / "out", (1, 1))
    (source / "before.json").write_text("no part of the build")
    look(source)
    assert (tmp_path / "out").stat().st_mtime == 1


def test_each_edit_has_a_name_of_its_own(source, look):
    names = []
    for file, text in [("a.c", "b"), ("a.c", "c"), ("new.c", "a"), ("new.c", "b")]:
        (source / "src" / file).write_text(text)
        names.append(look(source)[0])
    assert len(set(names)) == 4
    assert {name[:-8] for name in names} == {git(source, "rev-parse", "HEAD")[:12] + "-dirty."}


def test_outside_git(source, look):
    git(source, "archive", "--output", "copy.tar", "HEAD")
    shutil.unpack_archive(source / "copy.tar", source / "archive")
    assert look(source / "archive")[0] == git(source, "rev-parse", "HEAD")[:12]
    shutil.copytree(source / "cmake", source / "copy/cmake")
    assert look(source / "copy")[0] == "unknown"


def test_architectures(source, look):
    assert look(source, "75-real 90 120-virtual")[1] == "sm_75 sm_90 compute_90 compute_120"
