"""Bad .params and .vk files: the error names the file, and a mended one works without a restart.

One daemon serves every case. tests/cli/test_prepared_keys.py has those of prepared keys.
"""

import os
import shutil
import signal
import subprocess

import pytest
from client import status_name
from damage import (
    ERROR_PAGE,
    PLAIN_CZK,
    THOROUGH,
    expect_no_gpu_blamed,
    expect_proof,
    flipped,
    job_on_the_gpu,
    replace,
    thorough,
)
from harness import (
    REQUESTS,
    Daemon,
    dev_keys,
    load_request,
    unsound_request,
    wait_until,
    was_found_unsound,
)
from injection import FAULTY, STOP, Injector
from jobs import WINDOW, WINNING, key_file
from programs import FAILED, GOLDEN, czk, dev, run

REQUEST = load_request(WINDOW)
FETCH = f"Run czk params fetch {WINDOW}"
POINT = 96


class Site:
    """A daemon with a copy of the key."""

    def __init__(self, daemon, backend):
        self.daemon, self.backend, self.folder = daemon, backend, daemon.params
        self.params, self.vk = (key_file(self.folder, WINDOW, end) for end in (".params", ".vk"))
        self.good = {path: path.read_bytes() for path in (self.params, self.vk)}
        self.list_h = len(self.good[self.vk]) + 4

    def change(self, path, change):
        replace(path, change(self.good[path]))

    def take(self, folder, circuit, *paths):
        for path in paths:
            replace(path, key_file(folder, circuit, path.suffix).read_bytes())

    def mend(self):
        for path, content in self.good.items():
            replace(path, content)

    def unload(self):
        """A key that is loaded would go on proving: see test_key_folder.py."""
        self.daemon.client.call("EvictSRS", {"circuitId": WINDOW})

    def prove_command(self, backend):
        operands = REQUESTS / f"{WINDOW}.json", self.daemon.folder / "proof"
        return ["prove", *operands, *dev(self.folder), "--backend", backend]

    def errors(self):
        """Of a job, and of `czk prove`."""
        command = [*PLAIN_CZK[1:], *self.prove_command(self.backend)]
        of_job = error_of(self.daemon.client.prove(REQUEST))
        return of_job, run(PLAIN_CZK[0], command, FAILED).stderr

    def expect_to_work(self, really=THOROUGH):
        if really:
            expect_proof(self.daemon.client.prove(REQUEST), REQUEST, self.folder)
        else:
            self.daemon.client.call("PreloadSRS", {"circuitId": WINDOW})

    def open_on_the_gpu(self):
        """The GPU then has the file open, and has read none of its lists."""
        assert was_found_unsound(self.daemon.client.prove(unsound_request()))


def error_of(result):
    assert (status_name(result), result.proof) == ("FAILED", b"")
    return result.error_message


@pytest.fixture(scope="module")
def shared_site(backend, tmp_path_factory):
    folder = shutil.copytree(dev_keys(WINDOW), tmp_path_factory.mktemp("site") / "keys")
    with Daemon(folder, backend=backend, program=[*PLAIN_CZK, "serve"]) as daemon:
        yield Site(daemon, backend)


@pytest.fixture
def site(shared_site):
    shared_site.mend()
    shared_site.unload()
    yield shared_site
    shared_site.mend()
    wait_until(lambda: shared_site.daemon.status()["degraded"] is None)
    expect_no_gpu_blamed(shared_site.daemon)


def changed(change):
    return lambda site, path: site.change(path, change)


def flipped_in_h(offset):
    return lambda site, path: site.change(path, lambda key: flipped(key, site.list_h + offset))


EITHER_FILE = {
    "missing": (lambda _, path: path.unlink(), "is missing"),
    "empty": (changed(lambda _: b""), "it is empty"),
    "cut off": (changed(lambda key: key[:-1]), "it is cut short"),
    "error page": (changed(lambda _: ERROR_PAGE), "error page"),
    "unreadable": (lambda _, path: path.chmod(0), "Permission denied"),
    "bit of alpha": (changed(lambda key: flipped(key, 50)), "alpha in G1"),
    "bit of an input": (changed(lambda key: flipped(key, 1000)), "the base of input 1"),
    "bit of a count": (changed(lambda key: flipped(key, 864)), "it is cut short"),
}
PARAMS_ONLY = {
    "bit of a length": (flipped_in_h(-1), "it is cut short"),
    "bit of a point": (flipped_in_h(5 * POINT - 1), "list h"),
    "allotted, half written": (
        changed(lambda key: key[: len(key) // 2].ljust(len(key), b"\0")),
        "it may be unfinished",
    ),
    "another circuit's": (
        lambda site, path: site.take(dev_keys(WINNING), WINNING, path),
        "does not belong to its .vk",
    ),
    "another circuit's pair": (
        lambda site, path: site.take(dev_keys(WINNING), WINNING, path, site.vk),
        "is for another circuit",
    ),
    "another setup's .vk": (
        lambda site, _: site.take(GOLDEN / "proofs", WINDOW, site.vk),
        "does not belong to its .vk",
    ),
}
VK_ONLY = {
    "the .params": (lambda site, path: replace(path, site.good[site.params]), "far too long"),
}
CASES = [
    pytest.param(part, *case, id=f"{part}: {name}")
    for part, cases in [("params", EITHER_FILE | PARAMS_ONLY), ("vk", EITHER_FILE | VK_ONLY)]
    for name, case in cases.items()
]


@pytest.mark.parametrize(("part", "damage", "words"), CASES)
def test_a_bad_file_is_named_and_works_once_mended(site, part, damage, words):
    path = getattr(site, part)
    damage(site, path)
    for error in site.errors():
        assert (path.stem if "another circuit" in words else path.name) in error
        assert words in error
        assert ("Let this user read it" if "denied" in words else FETCH) in error
    if "denied" in words:
        path.chmod(0o644)
    else:
        site.mend()
    site.expect_to_work()


def test_a_bad_point_has_the_copy_in_memory_compared(site):
    known = len(site.daemon.log)
    flipped_in_h(POINT - 1)(site, site.params)
    assert "list h" in error_of(site.daemon.client.prove(REQUEST))
    assert f"comparing the {WINDOW} key in memory with the disk" in site.daemon.log[known:]


def test_a_file_that_still_grows_is_used_once_it_is_whole(site):
    key = site.good[site.params]
    with site.params.open("wb", buffering=0) as file:
        for end in (500, len(key) // 2, len(key) - 1):
            file.write(key[file.tell() : end])
            for error in site.errors():
                assert f"{site.params}: it is cut short: {end} bytes" in error
                assert "still being written" in error
        os.utime(site.params, (0, 0))
        assert error_of(site.daemon.client.prove(REQUEST)).endswith(FETCH)
        file.write(key[-1:])
    site.expect_to_work(really=True)


def test_a_file_cut_under_a_job_costs_that_job(site):
    site.open_on_the_gpu()
    with job_on_the_gpu(site.daemon, REQUEST) as call:
        os.truncate(site.params, site.list_h + POINT)
    assert f"{site.params}: it is cut short" in error_of(call.result().result)
    site.params.write_bytes(site.good[site.params])
    site.expect_to_work()


@thorough
def test_a_job_moves_to_a_new_key_that_is_written_under_it(site, tmp_path):
    czk("setup", WINDOW, "--params", tmp_path, "--backend", site.backend)
    site.open_on_the_gpu()
    with job_on_the_gpu(site.daemon, REQUEST) as call:
        for path in site.good:
            shutil.copyfile(tmp_path / path.name, path)
    expect_proof(call.result().result, REQUEST, site.folder)


def test_a_file_cut_under_the_prove_command_raises_no_signal(site, tmp_path):
    faults = Injector(tmp_path)
    faults.inject("read_file", STOP)
    command = [FAULTY, *site.prove_command("cpu")]
    variables = os.environ | faults.environment
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=variables) as process:
        event = os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        assert event.si_code == os.CLD_STOPPED
        os.truncate(site.params, site.list_h + POINT)
        process.send_signal(signal.SIGCONT)
        error = process.communicate()[1]
    assert process.returncode == FAILED
    assert str(site.params) in error
    assert FETCH in error
