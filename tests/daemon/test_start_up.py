"""What an operator meets at the start: keys that load, the first WinningPoSt, and other users."""

import os
import re
import shutil
import stat
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
from damage import ERROR_PAGE, THOROUGH, replace
from harness import CZK, Daemon, dev_keys, unsound_request, wait_until, was_found_unsound
from jobs import (
    MIB,
    WINDOW,
    WINNING,
    budget_with,
    cancel,
    gpus,
    hollow_keys,
    key_file,
    needs_keys_on_disk,
    open_keys,
    prove,
    submit,
    timing_lines,
    wait_for_states,
)


@pytest.fixture
def loading(backend):
    """A daemon whose job "post" waits for a key that is open. Until the job "other" is cancelled,
    its key has the whole budget."""
    with (
        hollow_keys({"wpost-8m": 80 * MIB, WINDOW: 48 * MIB}) as keys,
        Daemon(keys, budget_with(64 * MIB, backend), backend=backend) as daemon,
        daemon.gpus_paused(),
    ):
        submit(daemon, "wpost-8m", "other", priority="CRITICAL")
        wait_for_states(daemon, other="proving")
        submit(daemon, WINDOW, "post")
        daemon.wait_for_log(rf"opened the {WINDOW} key, of 48\.0 MiB")
        yield daemon
        cancel(daemon, "other", "post")


@needs_keys_on_disk
def test_a_key_that_takes_long_shows_its_progress(loading):
    assert loading.client.health() == "SERVING"
    assert loading.metrics()[f'czk_key_held_bytes{{circuit="{WINDOW}"}}'] == 0
    cancel(loading, "other")
    loading.wait_for_log(rf"the {WINDOW} key: 48\.0 MiB of 48\.0 MiB in memory")
    wait_until(lambda: open_keys(loading)[WINDOW]["tier"] == "hot")
    shown = re.findall(rf"the {WINDOW} key: (\S+) MiB of 48\.0 MiB", loading.log)
    assert 0 < float(shown[0]) < 48


@needs_keys_on_disk
def test_a_key_that_is_cut_as_it_loads_raises_no_signal(loading):
    params = key_file(loading.params, WINDOW)
    os.truncate(params, 20 * MIB)
    cancel(loading, "other")
    assert f"{params}: it is cut short" in loading.client.wait("post").error_message


def test_the_first_winning_post_finds_all_ready_though_its_key_was_bad_at_the_start(
    backend, tmp_path
):
    keys = shutil.copytree(dev_keys(WINNING), tmp_path / "keys")
    params = key_file(keys, WINNING)
    good = params.read_bytes()
    replace(params, ERROR_PAGE)
    with Daemon(keys, backend=backend) as daemon:
        daemon.wait_for_log(f"cannot preload {WINNING}.*error page. Run czk params fetch {WINNING}")
        replace(params, good)
        daemon.wait_for_log(f"the {WINNING} key is warm")
        assert open_keys(daemon)[WINNING]["tier"] == "hot"
        assert gpus(daemon)[0]["held_bytes"] > len(good)
        if THOROUGH:
            prove(daemon, "first", WINNING)
            first = timing_lines(daemon)["first"]
            assert [first[name] for name in ("key_stream_ms", "allocations")] == ["0", "0"]
        assert daemon.metrics()["czk_key_loads_total"] == 1


def serve_as(user):
    """`czk serve` as that user, who gets the folder of its config file."""
    script = f'chown -R {user} "${{2%/*}}" && exec setpriv --reuid={user} --regid={user} '
    return ["sh", "-c", script + '--clear-groups "$0" serve "$@"', CZK]


def files_written_by(process):
    """The files that it has open for writing, beyond its standard streams."""
    for link in Path(f"/proc/{process}/fd").iterdir():
        with suppress(FileNotFoundError):
            writes = link.lstat().st_mode & stat.S_IWUSR
            if int(link.name) > 2 and writes and link.is_file() and link.readlink().exists():
                yield link.readlink()


def test_two_users_share_a_folder_that_neither_can_write_and_take_no_lock(backend, socket_folder):
    keys = shutil.copytree(dev_keys(WINDOW), socket_folder / "keys")
    home = socket_folder / "home"
    home.mkdir()
    for path, mode in [(socket_folder, 0o755), (home, 0o777), (keys, 0o555)]:
        path.chmod(mode)
    for file in keys.iterdir():
        file.chmod(0o444)
    programs = map(serve_as, (65533, 65534)) if os.geteuid() == 0 else [(CZK, "serve")] * 2
    options = {"backend": backend, "environment": {"HOME": str(home), "TMPDIR": str(home)}}
    with ExitStack() as stack:
        daemons = [stack.enter_context(Daemon(keys, program=p, **options)) for p in programs]
        with daemons[0].gpus_paused():  # one is in the middle of a job while the other works
            submit(daemons[0], WINDOW, "held")
            wait_for_states(daemons[0], held="proving")
            daemons[1].client.call("PreloadSRS", {"circuitId": WINDOW})
            assert was_found_unsound(daemons[1].client.prove(unsound_request()))
            locks = Path("/proc/locks").read_text().split()
            for process in (p for d in daemons for p in (d.process.pid, gpus(d)[0]["pid"])):
                assert str(process) not in locks[4::8]
                assert list(files_written_by(process)) == []
            cancel(daemons[0], "held")
        assert was_found_unsound(daemons[0].client.prove(unsound_request()))
    assert [path.name for path in home.iterdir() if path.name != ".nv"] == []  # the driver's cache
    keys.chmod(0o755)
