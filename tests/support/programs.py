"""Runs czk and the reference. The harness's docstring lists the variables that say where they are.

CZK_REFERENCE_KEYS  where the keys that the reference makes are kept between runs
"""

import json
import os
import subprocess
from contextlib import suppress
from pathlib import Path

from harness import CZK, REFERENCE, REQUESTS, ROOT

GOLDEN = REQUESTS.parent
REFERENCE_KEYS = Path(os.environ.get("CZK_REFERENCE_KEYS", ROOT / "build/reference/keys"))
DONE, FAILED, USAGE = 0, 1, 2


def run(program, arguments, status, **options):
    command = [program, *map(str, arguments)]
    options.setdefault("stdout", subprocess.PIPE)
    result = subprocess.run(command, stderr=subprocess.PIPE, text=True, check=False, **options)
    assert result.returncode == status, f"{command} gave {result.returncode}:\n{result.stderr}"
    # A sanitizer's report ends a program with the same status as an honest failure.
    assert "Sanitizer" not in result.stderr, result.stderr
    assert "runtime error:" not in result.stderr, result.stderr
    return result


def czk(*arguments, **options):
    """What it prints. It must succeed."""
    return run(CZK, arguments, DONE, **options).stdout


def czk_error(status, *arguments, **options):
    """Its standard error. It must end with that status, and print no result."""
    result = run(CZK, arguments, status, **options)
    assert not result.stdout
    return result.stderr


def has_pools(program=CZK):
    return not program.exists() or b"built without pools" not in program.read_bytes()


def reference(*arguments, status=DONE):
    return run(REFERENCE, arguments, status).stdout


def dev(folder):
    """The flags for a folder of development keys."""
    return "--params", folder, "--dev-keys"


def has_file_open(process, place):
    """Whether it has that file open, or one in that folder."""
    with suppress(FileNotFoundError, PermissionError):  # one was closed meanwhile, or all
        files = [link.readlink() for link in Path(f"/proc/{process.pid}/fd").iterdir()]
        return any(place in (file, file.parent) for file in files)


def golden_lines(name):
    return [json.loads(line) for line in (GOLDEN / name).read_text().splitlines()]


def shape_of(circuit):
    return next(shape for shape in golden_lines("shapes.jsonl") if shape["circuit"] == circuit)


def write_request(path, request):
    path.write_text(request if isinstance(request, str) else json.dumps(request))
    return path
