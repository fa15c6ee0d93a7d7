"""Quick checks that czk builds and runs on Ubuntu 22.04. `make test-install` tries the packages."""

import os
import re
import shutil

import pytest
from harness import CZK, ROOT
from programs import DONE, FAILED, USAGE, has_pools, run

WITHOUT_POOL = CZK.with_name("czk-without-pool")
# What that system has.
SYMBOLS = {
    "GLIBC": "2.35",
    "GLIBCXX": "3.4.30",
    "CXXABI": "1.3.13",
    "OPENSSL": "3.0.0",
    "LIBSYSTEMD": "249",
}
PACKAGES = {"cmake": "3.22.1", "libcrypto": "3.0.2", "libsystemd": "249", "libcurl": "7.81.0"}


def newer_than(versions, needed):
    def numbers(version):
        return [int(number) for number in version.split(".")]

    return [(name, v) for name, v in needed if numbers(v) > numbers(versions[name])]


@pytest.mark.parametrize("program", [CZK, WITHOUT_POOL], ids=lambda program: program.name)
def test_the_program_needs_no_newer_symbol(program):
    headers = run("objdump", ["-p", program], DONE).stdout
    needed = re.findall(rf"\b({'|'.join(SYMBOLS)})_([\d.]+)$", headers, re.MULTILINE)
    assert needed
    assert newer_than(SYMBOLS, needed) == []


def test_the_build_asks_for_nothing_newer():
    libraries = (ROOT / "cmake/dependencies.cmake").read_text()
    needed = re.findall(r"\b((?!libnats)lib[\w-]+)>=([\d.]+)", libraries)
    needed += re.findall(r"(cmake)_minimum\D+([\d.]+)", (ROOT / "CMakeLists.txt").read_text())
    assert {name for name, _ in needed} == set(PACKAGES)
    assert newer_than(PACKAGES, needed) == []


def test_without_pools_it_says_so_and_needs_no_nats_client():
    assert "libnats" not in run("ldd", [WITHOUT_POOL], DONE).stdout
    for command in ("serve", "worker"):
        result = run(WITHOUT_POOL, [command, "--cluster", "nats://127.0.0.1:1"], USAGE)
        assert "built without pools" in result.stderr


def test_pools_are_left_untested_only_without_the_nats_client():
    assert has_pools() == ("libnats" in run("ldd", [CZK], DONE).stdout)


@pytest.mark.skipif(not shutil.which("cmake"), reason="czk was built elsewhere")
def test_the_systems_own_cuda_11_is_named_and_not_remembered(tmp_path):
    nvcc = tmp_path / "bin/nvcc"
    nvcc.parent.mkdir()
    nvcc.write_text("#!/bin/sh\necho 'Cuda compilation tools, release 11.5, V11.5.119'\n")
    nvcc.chmod(0o755)
    words = ["-S", ROOT, "-B", tmp_path / "build", "-G", "Ninja"]
    said = run("cmake", words, FAILED, env=os.environ | {"CUDA_HOME": str(tmp_path)}).stderr
    assert f"{nvcc} is of CUDA 11.5, and czk needs 12" in " ".join(said.split())
    assert str(nvcc) not in (tmp_path / "build/CMakeCache.txt").read_text()
