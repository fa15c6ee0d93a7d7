"""Shows a daemon another machine than this one."""

import subprocess

import pytest
from harness import CZK


def serve_with(folder, place, files, program=CZK):
    """`czk serve` in a namespace of its own, where `place` holds just these files."""
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{text}\n")
    script = 'mount --no-mtab --bind "$0" "$1" && shift && exec "$@"'
    wrapper = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, folder, place]
    trial = subprocess.run([*wrapper, "true"], capture_output=True, text=True, check=False)
    if trial.returncode != 0:
        pytest.skip(f"no unprivileged namespace here: {trial.stderr.strip()}")
    return [*wrapper, program, "serve"]
