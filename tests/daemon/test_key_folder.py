"""Whatever befalls the key folder, a loaded key proves, the fault shows, and SIGTERM works."""

import os
import select
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from client import status_name
from damage import ERROR_PAGE, expect_proof, flipped, replace
from faulty_disk import FaultyDisk, needs_fuse
from harness import (
    CZK,
    Daemon,
    dev_keys,
    load_request,
    unsound_request,
    wait_until,
    was_found_unsound,
)
from jobs import WINDOW, WINNING, gpus, key_file, open_keys, timing_lines
from programs import FAILED, dev, run

DISK = "The disk is at fault"
SHOWN = 'czk_problem{problem="post_key"}'


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(dev_keys(WINDOW, WINNING), tmp_path / "keys")


@contextmanager
def serving_from(disk, backend, config=None):
    program = [*disk.enter, CZK, "serve"]
    with Daemon(disk.folder, config, backend=backend, program=program) as daemon:
        yield daemon


def wait_for_problem(daemon, *words):
    """Until status, health and metrics all show it."""
    wait_until(lambda: all(word in (daemon.status()["degraded"] or "") for word in words), words)
    assert daemon.client.health() == "NOT_SERVING"
    assert daemon.metrics()[SHOWN] == 1


def wait_for_health(daemon):
    wait_until(lambda: daemon.status()["degraded"] is None)
    assert daemon.client.health() == "SERVING"
    assert daemon.metrics()[SHOWN] == 0


def expect_a_winning_post(daemon):
    request = load_request(WINNING)
    expect_proof(daemon.client.prove(request), request, dev_keys(WINNING))


def error_of(daemon, circuit):
    result = daemon.client.prove(load_request(circuit))
    assert status_name(result) == "FAILED"
    return result.error_message


@needs_fuse
def test_a_disk_that_hangs_costs_no_loaded_key_nor_the_exit(backend, folder):
    with FaultyDisk(folder) as disk, serving_from(disk, backend) as daemon:
        daemon.wait_for_log(f"the {WINNING} key is warm")
        daemon.client.call("PreloadSRS", {"circuitId": WINDOW})
        disk.hang()
        wait_for_problem(daemon, f"{WINNING} goes on with the key that is loaded", "not answer")
        # A new process has neither key, and must get both without the disk.
        old = daemon.status()["gpu_workers"][0]["pid"]
        os.kill(old, signal.SIGKILL)
        wait_until(lambda: daemon.status()["gpu_workers"][0]["pid"] not in (old, 0, None))
        expect_a_winning_post(daemon)
        assert was_found_unsound(daemon.client.prove(unsound_request()))
        assert daemon.stop() == 0


@needs_fuse
def test_a_loaded_key_proves_though_its_disk_would_be_asked_before_each_read(backend, folder):
    """And on a GPU that has had no job with it."""
    config = {"gpus.cpu_fallback": False, "gpus.devices": [0, 0], "gpus.idle_release": "1h"}
    for file in (key_file(folder, WINNING, end) for end in (".params", ".vk")):
        file.unlink()
    with (
        FaultyDisk(folder, revalidates=True) as disk,
        serving_from(disk, backend, config) as daemon,
    ):
        assert was_found_unsound(daemon.client.prove(unsound_request(requestId="first")))
        wait_until(lambda: all(gpu["held_bytes"] for gpu in gpus(daemon)))
        wait_until(lambda: open_keys(daemon)[WINDOW]["users"] == 0)
        os.kill(gpus(daemon)[int(timing_lines(daemon)["first"]["gpu_tid"])]["pid"], signal.SIGSTOP)
        disk.hang()
        try:
            wait_for_problem(daemon, f"{WINDOW} goes on with the key that is loaded")
            request = load_request(WINDOW)
            expect_proof(daemon.client.prove(request), request, folder)
        finally:
            daemon.resume_gpus()
            disk.resume()


@needs_fuse
def test_a_disk_that_hangs_in_every_close_is_shown_too(backend, folder):
    with FaultyDisk(folder) as disk:
        disk.flushes = True
        with serving_from(disk, backend) as daemon:
            daemon.wait_for_log(f"the {WINNING} key is warm")
            daemon.client.call("PreloadSRS", {"circuitId": WINDOW})
            disk.hang()
            try:
                wait_for_problem(daemon, "goes on with the key that is loaded", "not answer")
                expect_a_winning_post(daemon)
            finally:
                disk.resume()
            wait_for_health(daemon)


@contextmanager
def hung_in_every_close(folder, backend):
    """A daemon that has WindowPoSt's key open there, as has its GPU's process."""
    with FaultyDisk(folder) as disk:
        disk.flushes = True
        with serving_from(disk, backend) as daemon:
            daemon.wait_for_log(f"the {WINNING} key is warm")
            assert was_found_unsound(daemon.client.prove(unsound_request()))
            daemon.client.call("PreloadSRS", {"circuitId": WINDOW})
            disk.hang()
            try:
                yield daemon
            finally:
                disk.resume()


@needs_fuse
def test_a_disk_that_hangs_in_every_close_keeps_no_process_from_starting(backend, folder):
    with hung_in_every_close(folder, backend) as daemon:
        old = daemon.status()["gpu_workers"][0]["pid"]
        os.kill(old, signal.SIGKILL)
        wait_until(lambda: daemon.status()["gpu_workers"][0]["pid"] not in (old, 0, None))
        expect_a_winning_post(daemon)


@needs_fuse
@pytest.mark.parametrize("evicting", [False, True])
def test_a_disk_that_hangs_in_every_close_does_not_hold_up_the_exit(backend, folder, evicting):
    with hung_in_every_close(folder, backend) as daemon:
        if evicting:
            call = daemon.client.start("EvictSRS", {"circuitId": WINDOW})
            wait_until(lambda: call.done() or daemon.status()["degraded"])
        daemon.process.terminate()
        assert daemon.process.wait(timeout=60) == 0


@needs_fuse
def test_a_disk_that_hangs_from_the_start_is_shown_and_fails_a_post(backend, folder):
    with FaultyDisk(folder) as disk:
        disk.hang()
        with serving_from(disk, backend) as daemon:
            assert DISK in error_of(daemon, WINNING)
            wait_for_problem(daemon, str(disk.folder), "does not answer")
            words = [CZK, "doctor", "-c", daemon.folder / "czk.toml", "--backend", backend]
            report = run(disk.enter[0], [*disk.enter[1:], *words], FAILED, timeout=120).stdout
            assert "it does not answer" in " ".join(report.split())
            disk.resume()
            daemon.wait_for_log(f"the {WINNING} key is warm")
            wait_for_health(daemon)


@needs_fuse
def test_a_disk_that_hangs_in_the_middle_of_a_key_fails_only_its_jobs(backend, folder):
    with FaultyDisk(folder) as disk, serving_from(disk, backend) as daemon:
        daemon.wait_for_log(f"the {WINNING} key is warm")
        disk.hang_from = key_file(folder, WINDOW).stat().st_size // 2
        with ThreadPoolExecutor() as threads:
            error = threads.submit(error_of, daemon, WINDOW)
            wait_until(disk.hangs)
            expect_a_winning_post(daemon)
            assert DISK in error.result()
        disk.resume()
        assert was_found_unsound(daemon.client.prove(unsound_request()))


@needs_fuse
def test_eio_and_an_unmounted_folder_are_blamed_on_the_disk(backend, folder):
    with FaultyDisk(folder) as disk, serving_from(disk, backend) as daemon:
        daemon.wait_for_log(f"the {WINNING} key is warm")
        disk.bad_from = key_file(folder, WINDOW).stat().st_size // 2
        errors = [error_of(daemon, WINDOW)]
        disk.failing = True
        errors.append(error_of(daemon, WINDOW))
        words = [CZK, "params", "check", WINDOW, *dev(disk.folder)]
        errors.append(run(disk.enter[0], [*disk.enter[1:], *words], FAILED).stderr)
        for error in errors:
            assert "Input/output error" in error
            assert DISK in error
            assert "Let this user" not in error
            assert "params fetch" not in error
        wait_for_problem(daemon, f"{WINNING} goes on", DISK)
        disk.failing, disk.bad_from = False, None
        wait_for_health(daemon)
        disk.unmount()
        wait_for_problem(daemon, f"{WINNING} goes on", "no longer mounted")
        assert "not mounted" in error_of(daemon, WINDOW)
        assert daemon.metrics()["czk_key_loads_total"] <= 2


def test_a_loaded_key_is_used_until_a_sound_one_has_opened(backend, folder):
    params = key_file(folder, WINNING)
    good = params.read_bytes()
    with Daemon(folder, backend=backend) as daemon:
        daemon.wait_for_log(f"the {WINNING} key is warm")
        folder.rename(folder.with_name("away"))
        wait_for_problem(daemon, f"{WINNING} goes on", "there is no such folder")
        assert "Mount its disk" in error_of(daemon, WINDOW)
        folder.with_name("away").rename(folder)
        wait_for_health(daemon)

        os.truncate(params, len(good) // 2)
        wait_for_problem(daemon, "it is cut short")
        for content, words in [
            (ERROR_PAGE, "it holds text"),
            (good[: len(good) // 2].ljust(len(good), b"\0"), "it may be unfinished"),
            (flipped(good, len(good) // 2), "is not on the curve"),
        ]:
            replace(params, content)
            wait_for_problem(daemon, f"{WINNING} goes on", words)
        expect_a_winning_post(daemon)
        assert daemon.status()["degraded"]
        assert daemon.metrics()["czk_key_loads_total"] == 1

        replace(params, good)
        daemon.wait_for_log(f"the {WINNING} key has new files")
        wait_for_health(daemon)


def stop_download(params):
    """As aria2c leaves it: of full length, with the end of one of its 16 parts missing."""
    content = bytearray(params.read_bytes())
    end = len(content) * 3 // 16 // 4096 * 4096
    content[end - 16384 : end] = bytes(16384)
    replace(params, content)
    params.with_name(params.name + ".aria2").write_bytes(b"\0\1")


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda params: os.truncate(params, 5000), "it is cut short"),
        (stop_download, "it may be unfinished"),
        (lambda params: params.with_suffix(".vk").unlink(), "is missing"),
        (lambda params: (params.unlink(), params.symlink_to("/gone/key")), "leads nowhere"),
    ],
)
def test_a_bad_post_key_shows_at_the_start_and_in_doctor(backend, tmp_path, damage, words):
    folder = shutil.copytree(dev_keys(WINDOW), tmp_path / "keys")
    damage(key_file(folder, WINDOW))
    with Daemon(folder, backend=backend) as daemon:
        wait_for_problem(daemon, f"{WINDOW} cannot be proved", words)
        command = ["doctor", "-c", daemon.folder / "czk.toml", "--dev-keys", "--backend", backend]
        assert words in " ".join(run(CZK, command, FAILED).stdout.split())
        for file in dev_keys(WINDOW).iterdir():
            replace(folder / file.name, file.read_bytes())
        wait_for_health(daemon)


def test_a_missing_key_of_preload_shows_until_it_comes(backend, tmp_path):
    with Daemon(tmp_path, {"srs.preload": [WINDOW]}, backend=backend) as daemon:
        wait_for_problem(daemon, f"{WINDOW} cannot be proved", "is missing")
        shutil.copytree(dev_keys(WINDOW), tmp_path, dirs_exist_ok=True)
        daemon.wait_for_log(f"the {WINDOW} key is warm")
        wait_for_health(daemon)


@pytest.mark.parametrize("suffix", ["", ".partial"])
def test_a_key_that_is_arriving_holds_its_seals(backend, tmp_path, suffix):
    """A WindowPoSt's key stands in, so the seal ends as soon as that has reached a GPU."""
    source = {end: key_file(dev_keys(WINDOW), WINDOW, end) for end in (".params", ".vk")}
    shutil.copy(source[".vk"], key_file(tmp_path, "porep-2k", ".vk"))
    params = key_file(tmp_path, "porep-2k")
    params.with_name(params.name + suffix).write_bytes(source[".params"].read_bytes()[:99999])
    with Daemon(tmp_path, backend=backend) as daemon:
        call = daemon.client.start("Prove", load_request("porep-2k"))
        daemon.wait_for_log("porep-2k jobs wait for their key")
        assert not call.done()
        replace(params, source[".params"].read_bytes())
        assert "is for another circuit" in call.result().result.error_message


def test_a_bad_seal_key_shows_once_a_job_has_asked_and_until_it_is_removed(backend, tmp_path):
    params = key_file(tmp_path, "porep-2k")
    params.write_bytes(ERROR_PAGE)
    os.utime(params, (0, 0))
    with Daemon(tmp_path, backend=backend) as daemon:
        assert "Run czk params fetch porep-2k" in error_of(daemon, "porep-2k")
        assert daemon.metrics()['czk_problem{problem="seal_key"}'] == 1
        params.unlink()
        wait_for_health(daemon)


def test_a_stopped_probe_ends_with_its_daemon(backend, folder):
    with Daemon(folder, backend=backend) as daemon:
        daemon.wait_for_log(f"the {WINNING} key is warm")

        def stop_a_probe():
            for children in Path(f"/proc/{daemon.process.pid}/task").glob("*/children"):
                with suppress(OSError):  # the thread or the child has ended
                    for child in children.read_text().split():
                        stat = Path(f"/proc/{child}/stat").read_text()
                        if "(czk-key-probe) S" in stat:
                            os.kill(int(child), signal.SIGSTOP)
                        if "(czk-key-probe) T" in stat:
                            return os.pidfd_open(int(child))
            return None

        probe = wait_until(stop_a_probe, "a probe")
        daemon.process.kill()
        daemon.process.wait()
        wait_until(lambda: select.select([probe], [], [], 0)[0], "the probe to end")
        os.close(probe)
