"""czk doctor, on a made-up machine: its own /proc, systemctl, config, sockets and keys."""

import json
import os
import re
import shlex
import shutil
import socket
import tempfile
from pathlib import Path

import pytest
from harness import BACKENDS, CZK, clean_environment, dev_keys
from jobs import key_bytes
from programs import DONE, FAILED, USAGE, run

GIB = 2**30
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")


class Machine:
    def __init__(self, root):
        self.root = root
        root.chmod(0o777)
        shutil.copytree(dev_keys("wpost-2k"), root / "keys")
        self.write("proc/meminfo", f"MemTotal: {16 * GIB // 1024} kB\n")
        self.units()
        self.socket = root / "run/czk.sock"

    def write(self, name, text):
        file = self.root / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        return file

    def units(self, *lines, cuzk="", cuzk_lines=()):
        """What systemctl says of czk's units, and of cuzk's."""
        self.write(
            "bin/systemctl",
            f"#!/bin/sh\ncase $2 in\nczk.*) printf '%s\\n' {' '.join(map(repr, lines))} ;;\n"
            f"cuzk.service) printf '%s\\n' UnitFileState={cuzk} {shlex.join(cuzk_lines)} ;;\n"
            "esac\n",
        ).chmod(0o755)

    def process(self, number, name, program):
        self.write(f"proc/{number}/comm", name + "\n")
        (self.root / f"proc/{number}/exe").symlink_to(program)

    def doctor(self, status, config=None, flags=("--dev-keys",), backend="cpu", **variables):
        settings = {"daemon.listen": str(self.socket), "srs.param_cache": f"{self.root}/keys"}
        lines = (f"{k} = {json.dumps(v)}\n" for k, v in (settings | (config or {})).items())
        file = self.write("czk.toml", "".join(lines))
        variables |= {"PATH": f"{self.root}/bin", "HOME": str(self.root)}
        if "nobody" in flags or "nobody" in (self.root / "bin/systemctl").read_text():
            variables["ASAN_OPTIONS"] = "detect_leaks=0"  # that needs ptrace, which setuid forbids
        command = ["doctor", "-c", file, "--root", self.root, "--backend", backend, *flags]
        return run(CZK, command, status, env=clean_environment() | variables).stdout


@pytest.fixture
def machine():
    with tempfile.TemporaryDirectory(prefix="czk-") as root:
        yield Machine(Path(root))


def has(output, verdict, *words):
    """Whether one finding, with its advice, has that verdict and all the words."""
    findings = re.split(r"\n(?=\S)", output)
    return any(f.startswith(verdict) and all(word in f for word in words) for f in findings)


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_sound_machine_and_its_socket_is_not_called(machine, backend):
    machine.socket.parent.mkdir()
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(machine.socket))
        listener.listen()
        listener.setblocking(False)
        output = machine.doctor(DONE, backend=backend)
        with pytest.raises(BlockingIOError):
            listener.accept()
    topic = "cpu" if backend == "cpu" else "GPU 0"
    assert has(output, "ok", topic, "passed the self-test")
    assert has(output, "ok", topic, "can prove wpost-2k")
    assert float(re.search(rf"{topic} +wpost-2k should take about ([\d.]+) s", output)[1]) > 0
    assert has(output, "ok", topic, "PCI address 0", "UUID GPU-") == (backend == "cuda")
    assert has(output, "ok", "memory", "16.0 GiB", "budget is 12.0 GiB")
    assert has(output, "warning", "keys", "wpost-2k", "development key")


def test_config_mistakes(machine):
    output = machine.doctor(FAILED, {"gpus.memory_cap": "lots"})
    assert has(output, "PROBLEM", "config", "line 3", "gpus.memory_cap")
    assert has(machine.doctor(DONE, {"memory.total_budget": "lots"}), "warning", "bad values")
    assert has(machine.doctor(DONE, {"gpus.device": 0}), "warning", "unknown keys")
    machine.doctor(USAGE, flags=["--user", "no such user"])


def test_key_mistakes(machine):
    assert has(machine.doctor(FAILED, flags=[]), "PROBLEM", "not the network's", "params fetch")
    assert has(machine.doctor(FAILED, {"srs.preload": "snap-2k"}), "PROBLEM", "snap-2k is missing")
    machine.write("keys/wpost-2k.prepared", "junk")
    assert has(machine.doctor(DONE), "warning", "wpost-2k.prepared", "params prepare")
    shutil.rmtree(machine.root / "keys")
    assert has(machine.doctor(FAILED), "PROBLEM", "there is no key in", "srs.param_cache")


def test_too_little_memory(machine):
    output = machine.doctor(FAILED, {"memory.total_budget": "17GiB"})
    assert has(output, "PROBLEM", "lower memory.total_budget")
    output = machine.doctor(FAILED, {"memory.total_budget": "1MiB"})
    held = key_bytes(dev_keys("wpost-2k"), "wpost-2k") / (1 << 20)
    assert has(output, "warning", f"the keys take {held:.1f} MiB", "from the disk")
    assert has(output, "PROBLEM", "cannot prove wpost-2k, which needs")


@pytest.mark.skipif("cuda" in BACKENDS, reason="the driver works")
def test_a_gpu_without_a_driver(machine):
    output = machine.doctor(DONE, backend="auto")
    if has(output, "ok", "driver"):
        pytest.skip("the driver works")
    assert has(output, "warning", "there is no NVIDIA GPU")
    assert has(output, "ok", "cpu", "passed the self-test")
    assert has(machine.doctor(FAILED, backend="cuda"), "PROBLEM", "there is no NVIDIA GPU")
    machine.write("dev/nvidia0", "")
    assert has(machine.doctor(FAILED, backend="auto"), "PROBLEM", "there is an NVIDIA GPU, but")


def test_a_leftover_cuzk(machine):
    machine.process(7, "cuzk", "/usr/bin/czk (deleted)")
    machine.process(8, "curio", "/usr/local/bin/curio")
    assert has(machine.doctor(DONE), "ok", "cuzk", "not running")
    machine.process(9, "cuzk", "/usr/local/bin/cuzk")
    machine.units(cuzk="enabled")
    output = machine.doctor(FAILED)
    assert has(output, "PROBLEM", "running, as process 9")
    assert has(output, "PROBLEM", "systemctl disable cuzk.service")


def test_the_units_limit_and_addresses_count(machine):
    listen = [f"Listen={machine.socket} (Stream)", "Listen=[::]:9820 (Stream)", "SocketGroup=czk"]
    machine.units("LoadState=loaded", "User=", "LimitMEMLOCK=65536", *listen)
    output = machine.doctor(DONE, {"daemon.listen": [str(machine.socket), "0.0.0.0:9820"]})
    assert has(output, "warning", "lock limit is 64.0 KiB", "LimitMEMLOCK=infinity")
    assert has(output, "ok", f"systemd holds unix://{machine.socket}", "the group czk")

    machine.units("LoadState=loaded", "User=absent-user", "LimitMEMLOCK=infinity", *listen)
    output = machine.doctor(FAILED, {"daemon.listen": "127.0.0.1:9830"})
    assert has(output, "ok", "the daemon will listen on 127.0.0.1:9830")
    assert has(output, "PROBLEM", "absent-user, who does not exist")
    assert has(output, "ok", "lock limit is infinity")


def command(words):
    return f"ExecStart={{ path={words.split()[0]} ; argv[]={words} ; ignore_errors=no ; pid=0 }}"


def test_what_cuzks_unit_sets_would_be_lost(machine):
    of_curios_guide = [
        command("/usr/local/bin/cuzk --config /data/zk/cuzk.toml"),
        "Environment=LD_LIBRARY_PATH=/usr/local/cuda/lib64",
        "MemoryMax=infinity",
    ]
    machine.units(cuzk="disabled", cuzk_lines=of_curios_guide)
    assert "switch" not in machine.doctor(DONE)

    own = [
        command("/usr/bin/numactl -l /opt/cuzk -c/etc/cuzk.toml --listen=0.0.0.0:9820"),
        'Environment="A=b c" CUDA_VISIBLE_DEVICES=1,2',
        "CPUAffinity=0-15",
    ]
    machine.units(cuzk="enabled", cuzk_lines=own)
    output = machine.doctor(FAILED)
    assert has(output, "PROBLEM", "--config /etc/cuzk.toml")
    assert has(output, "PROBLEM", 'listen = "0.0.0.0:9820"')
    assert has(output, "PROBLEM", "Environment=CUDA_VISIBLE_DEVICES=1,2")
    assert has(output, "warning", "through /usr/bin/numactl")
    assert has(output, "warning", "CPUAffinity=0-15")

    carried = command("/usr/bin/numactl -l /usr/bin/czk serve --config /etc/cuzk.toml")
    machine.units(carried, *own[1:], cuzk="disabled", cuzk_lines=own)
    assert "switch" not in machine.doctor(DONE, {"daemon.listen": "[::]:9820"})


def test_the_json_has_what_the_lines_have(machine):
    config = {"srs.preload": "snap-2k", "gpus.device": 0}
    lines = machine.doctor(FAILED, config)
    report = json.loads(machine.doctor(FAILED, config, flags=["--dev-keys", "--json"]))
    assert len(report["findings"]) == len(re.findall(r"^\S", lines, re.MULTILINE))
    assert (report["format"], report["problems"]) == (1, lines.count("PROBLEM"))
    (finding,) = (each for each in report["findings"] if each["topic"] == "config")
    assert has(lines, finding["verdict"], finding["message"], finding["advice"])


def test_a_key_folder_that_only_the_shell_knows(machine):
    machine.units("LoadState=loaded", "User=")
    folder = f"{machine.root}/keys"
    output = machine.doctor(DONE, {"srs.param_cache": ""}, FIL_PROOFS_PARAMETER_CACHE=folder)
    assert has(output, "warning", f'param_cache = "{folder}"')


@as_root
def test_access_is_checked_as_the_services_user(machine):
    machine.units("LoadState=loaded", "User=nobody")
    assert has(machine.doctor(DONE), "ok", "checking as nobody")
    machine.socket.parent.mkdir(0o755)
    next((machine.root / "keys").glob("*.params")).chmod(0o600)
    output = machine.doctor(FAILED)
    assert has(output, "PROBLEM", "socket", "Permission denied")
    assert has(output, "PROBLEM", ".params", "Permission denied", "Let this user read it")
    (machine.root / "keys").chmod(0o700)
    assert machine.doctor(FAILED).count("PROBLEM  keys") == 1
    assert has(machine.doctor(DONE, flags=["--dev-keys", "--user", "root"]), "ok", "as root")
