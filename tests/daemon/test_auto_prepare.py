"""The daemon prepares its seals' keys between jobs. The work itself is simulated here;
tests/cli/test_prepared_keys.py has the real one, and tests/engine/test_preparer.c the timetable."""

import os
import re
import signal
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from client import status_name
from harness import BACKENDS, KEYS, Daemon, wait_until
from jobs import MIB, budget_with, gpus, needs_keys_on_disk
from namespace import serve_with
from pool import SIMULATED, request_of, write_keys
from programs import czk, dev

SEAL, WINDOW, WINNING = "porep-2k", "wpost-2k", "winning-2k"
STARTED = rf"preparing the {SEAL} key in .* in process (\d+)"


@contextmanager
def after_a_seal(folder, config=None, program=(SIMULATED, "serve")):
    keys = folder / "keys"
    if not keys.exists():
        write_keys(keys, SEAL, WINDOW, WINNING)
    (folder / "simulation").write_text("prove 0")
    variables = {"CACHE_DIRECTORY": f"{folder}/cache", "CZK_SIMULATION": f"{folder}/simulation"}
    before = sorted(keys.iterdir())
    with Daemon(keys, config, program=program, environment=variables) as daemon:
        assert status_name(daemon.client.prove(request_of(SEAL))) == "COMPLETED"
        yield daemon
    assert sorted(keys.iterdir()) == before


def percent(daemon):
    keys = daemon.status()["allocations"]["srs"]
    return next(key["preparing_percent"] for key in keys if key["circuit_id"] == SEAL)


def state_of(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(") ")[2][0]
    except (FileNotFoundError, ProcessLookupError):
        return None


def test_it_makes_way_for_every_job_and_then_goes_on(tmp_path):
    with after_a_seal(tmp_path) as daemon:
        first = int(daemon.wait_for_log(STARTED)[1])
        daemon.wait_for_log(f"preparing the {SEAL} key: 50%")
        assert percent(daemon) == 50
        assert "between jobs: 50%" in czk("status", "-a", daemon.address)
        assert os.sched_getscheduler(first) == os.SCHED_IDLE
        for circuit in (WINNING, SEAL, WINDOW):
            wait_until(lambda: state_of(first) in ("R", "S"))
            (tmp_path / "simulation").write_text("hold 4")
            call = daemon.client.start("Prove", request_of(circuit))
            wait_until(lambda: state_of(first) == "T")
            (tmp_path / "simulation").write_text("prove 0")
            assert status_name(call.result().result) == "COMPLETED"
        (tmp_path / "cache").mkdir(exist_ok=True)
        (tmp_path / "cache" / f"{SEAL}.prepared").touch()
        daemon.wait_for_log(f"the {SEAL} key is prepared")
        assert percent(daemon) is None
        assert len(re.findall(STARTED, daemon.log)) == 1


def test_it_finishes_in_a_daemon_that_is_never_idle(tmp_path):
    with after_a_seal(tmp_path) as daemon:
        child = int(daemon.wait_for_log(STARTED)[1])
        daemon.wait_for_log("50%")
        (tmp_path / "simulation").write_text("hold 4")
        call = daemon.client.start("Prove", request_of(SEAL))
        wait_until(lambda: state_of(child) == "T")
        (tmp_path / "cache" / f"{SEAL}.prepared").touch()
        daemon.wait_for_log(f"the {SEAL} key is prepared")
        assert not call.done()
        (tmp_path / "simulation").write_text("prove 0")
        assert status_name(call.result().result) == "COMPLETED"


@needs_keys_on_disk
def test_it_gives_its_memory_to_a_key_and_starts_again():
    with tempfile.TemporaryDirectory(dir=KEYS) as scratch:
        keys = write_keys(Path(scratch, "keys"), SEAL, size=4 * MIB)
        write_keys(keys, WINDOW, size=40 * MIB)
        with after_a_seal(Path(scratch), budget_with(32 * MIB, BACKENDS[0])) as daemon:
            first = int(daemon.wait_for_log(STARTED)[1])
            assert status_name(daemon.client.prove(request_of(WINDOW))) == "COMPLETED"
            wait_until(lambda: state_of(first) is None)
            daemon.client.call("EvictSRS", {"circuitId": WINDOW})
            wait_until(lambda: len(re.findall(STARTED, daemon.log)) == 2)


@needs_keys_on_disk
def test_a_host_that_is_short_loses_it_before_any_key(tmp_path):
    limits = dict.fromkeys(["memory.max", "memory/memory.limit_in_bytes"], 1024 * MIB)
    program = serve_with(tmp_path, "/sys/fs/cgroup", limits, SIMULATED)
    config = {"memory.safety_margin": "100MiB", "memory.eviction_min_idle": "0s"}
    with (
        tempfile.TemporaryDirectory(dir=KEYS) as scratch,
        after_a_seal(Path(scratch), config, program) as daemon,
    ):
        daemon.client.call("PreloadSRS", {"circuitId": WINDOW})
        daemon.wait_for_log("50%")
        for usage in ("memory.current", "memory/memory.usage_in_bytes"):
            (tmp_path / usage).write_text(str(950 * MIB))
        eviction = daemon.wait_for_log("the host is short of memory")
        assert "makes way for other work" in daemon.log[: eviction.start()]


def test_it_leaves_a_gpu_that_is_out_of_service(tmp_path):
    """Its memory there would otherwise be judged by another GPU's room."""
    with after_a_seal(tmp_path, {"gpus.devices": [0, 1], "gpus.retest_after": "1h"}) as daemon:
        daemon.wait_for_gpus()
        daemon.wait_for_log("50%")
        first = int(daemon.wait_for_log(STARTED)[1])
        for restarts in range(3):
            os.kill(daemon.wait_for_gpus()["gpu_workers"][0]["pid"], signal.SIGUSR1)
            wait_until(lambda known=restarts: gpus(daemon)[0]["restarts"] > known)
        wait_until(lambda: state_of(first) is None, "the child to end")
        wait_until(lambda: len(re.findall(STARTED, daemon.log)) > 1)


@pytest.mark.parametrize("ending", ["terminate", "kill"])
def test_it_ends_with_the_daemon(tmp_path, ending):
    with after_a_seal(tmp_path) as daemon:
        child = int(daemon.wait_for_log(STARTED)[1])
        daemon.wait_for_log("50%")
        daemon.disconnect()
        getattr(daemon.process, ending)()
        daemon.wait()
        wait_until(lambda: state_of(child) in (None, "Z"))


def test_one_setting_turns_it_off(tmp_path):
    with after_a_seal(tmp_path, {"srs.auto_prepare": False}) as daemon:
        assert percent(daemon) is None


def test_it_does_not_write_into_the_key_folder(tmp_path):
    with after_a_seal(tmp_path, {"srs.prepared_cache": f"{tmp_path}/keys/."}) as daemon:
        daemon.wait_for_log("is not prepared.*is the key folder")


def test_a_key_in_the_services_cache_is_taken_up(tmp_path):
    keys, cache = tmp_path / "keys", tmp_path / "cache"
    czk("setup", WINDOW, *dev(keys)[:2], "--prepared", "--backend", "cpu")
    cache.mkdir()
    (keys / f"{WINDOW}.prepared").rename(tmp_path / "ready")
    config, variables = {"srs.preload": [WINDOW]}, {"CACHE_DIRECTORY": str(cache)}
    with Daemon(keys, config, environment=variables) as daemon:
        daemon.wait_for_log(f"the {WINDOW} key is warm")
        (tmp_path / "ready").rename(cache / f"{WINDOW}.prepared")
        daemon.wait_for_log(f"uses the prepared key {cache}")
