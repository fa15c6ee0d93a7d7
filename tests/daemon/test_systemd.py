"""The daemon under its units: sockets, notifications, and what a restart costs Curio."""

import ctypes
import os
import shutil
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import grpc
import pytest
from client import Client, status_name
from frames import SNAP, bulky_request
from harness import (
    CZK,
    ROOT,
    connect,
    dev_keys,
    http_get,
    load_request,
    unsound_request,
    wait_until,
    was_found_unsound,
)
from supervisor import Supervisor

ALL_THREADS = 0x40000000  # __WALL
ENGINE_PATIENCE = 10  # seconds without a pass of the scheduler, after which it counts as hung
ON_TCP = {"daemon.listen": "127.0.0.1:0"}


@pytest.fixture
def systemd(socket_folder):
    with Supervisor(socket_folder) as supervisor:
        yield supervisor


def serves(address):
    with Client(address) as client:
        return client.call("GetStatus").version != ""


@pytest.mark.parametrize("abstract", [False, True])
def test_ready_then_watchdog_then_stopping(socket_folder, abstract):
    with Supervisor(socket_folder, abstract) as systemd:
        daemon = systemd.start(
            dev_keys(), {"daemon.drain_timeout": "1h"}, environment={"WATCHDOG_USEC": "100000"}
        )
        wait_until(lambda: systemd.count("WATCHDOG") >= 2)
        assert daemon.stop() == 0
        wait_until(lambda: systemd.count("STOPPING"))
        (stopping,) = (message for message in systemd.messages if "STOPPING" in message)
        assert int(stopping["EXTEND_TIMEOUT_USEC"]) > 3600 * 10**6


def freeze_engine(pid):
    """Stops all threads but the event loop's, the log's and that for signals. Gives their ids."""
    ptrace, seize, interrupt = ctypes.CDLL(None).ptrace, 0x4206, 0x4207
    for task in list(Path(f"/proc/{pid}/task").iterdir()):
        thread = int(task.name)
        with suppress(OSError):  # it has ended
            spared = thread == pid or (task / "comm").read_text() in ("czk-log\n", "czk-signals\n")
            if not spared and ptrace(seize, thread, None, None) == 0:
                ptrace(interrupt, thread, None, None)
                yield thread


def test_a_hung_engine_starves_the_watchdog_and_sigterm_still_ends_it(systemd):
    config = {"daemon.drain_timeout": "100ms"}
    daemon = systemd.start(dev_keys(), config, environment={"WATCHDOG_USEC": "100000"})
    daemon.wait_for_gpus()
    wait_until(lambda: systemd.count("WATCHDOG"))
    if not (frozen := list(freeze_engine(daemon.process.pid))):
        pytest.skip("this system forbids ptrace")
    try:
        time.sleep(ENGINE_PATIENCE + 1)  # the fault itself: a longer hang does as well
        daemon.process.terminate()
        daemon.wait_for_log("exiting without waiting any longer")
    except BaseException:
        daemon.process.kill()
        raise
    finally:
        for thread in frozen:  # a tracer must collect each
            while os.WIFSTOPPED(os.waitpid(thread, ALL_THREADS)[1]):
                pass
    assert daemon.wait() == 0
    # The drain ends at a tick, and each tick feeds the watchdog of an engine that runs.
    wait_until(lambda: systemd.count("STOPPING"))
    kinds = [kind for message in systemd.messages for kind in message]
    assert "WATCHDOG" not in kinds[kinds.index("STOPPING") :]


def test_a_heartbeat_file_is_kept_fresh(start, tmp_path):
    heartbeat = tmp_path / "heartbeat"
    start(environment={"CZK_HEARTBEAT_FILE": str(heartbeat)})
    wait_until(heartbeat.exists)
    first = heartbeat.stat().st_mtime_ns
    wait_until(lambda: heartbeat.stat().st_mtime_ns > first)


def test_a_notification_that_fails_is_only_logged(start, socket_folder):
    daemon = start(environment={"NOTIFY_SOCKET": f"{socket_folder}/absent"})
    assert "cannot send READY=1" in daemon.log


def test_configured_addresses_are_served_beside_the_units(systemd, socket_folder):
    _, port = systemd.listen(socket.AF_INET, ("127.0.0.1", 0))
    systemd.listen(socket.AF_UNIX, f"{socket_folder}/page", "status")
    addresses = ["127.0.0.2:0", f"127.0.0.1:{port}", f"unix://{socket_folder}/own", systemd.address]
    daemon = systemd.start(dev_keys(), {"daemon.listen": addresses})
    addresses[0] = daemon.wait_for_log(r"gRPC on (127.0.0.2\S+)")[1]
    assert all(serves(address) for address in addresses)
    for name in ("page", "status"):
        assert http_get(f"unix://{socket_folder}/{name}", "/status")[0].status == 200
    assert daemon.client.health() == "SERVING"


def test_an_address_that_is_taken_shows_and_is_bound_once_it_is_free(systemd):
    with socket.create_server(("127.0.0.1", 0)) as other:
        address = f"127.0.0.1:{other.getsockname()[1]}"
        daemon = systemd.start(dev_keys(), {"daemon.listen": address})
        assert daemon.client.health() == "NOT_SERVING"
        (problem,) = daemon.client.call("GetStatus").problems
        assert (problem.name, address in problem.message) == ("listen", True)
    wait_until(lambda: daemon.client.health() == "SERVING")
    assert serves(address)


def test_own_sockets_outlast_a_crash_and_go_with_their_setting(systemd, socket_folder):
    config = {"daemon.listen": ["127.0.0.1:0", f"unix://{socket_folder}/own"]}
    first = systemd.start(dev_keys(), config)
    addresses = [first.tcp_address(), config["daemon.listen"][1]]
    first.discard()
    waiting = [connect(address) for address in addresses]
    second = systemd.start(dev_keys(), config)
    for connection in waiting:
        with connection:
            assert connection.recv(1)  # the start of its SETTINGS
    assert second.stop() == 0
    assert systemd.start(dev_keys(), {"daemon.listen": addresses[0]}).client.health() == "SERVING"
    assert serves(addresses[0])
    with pytest.raises(ConnectionRefusedError):
        connect(addresses[1])


@pytest.mark.parametrize("transport", ["unix", "tcp"])
def test_a_restart_costs_a_seal_one_try_and_a_winning_post_none(systemd, transport):
    """The jobs lack their keys, so the engine answers FAILED at once. That counts as served, and
    WinningPoSts fall into every moment of the restart."""
    first = systemd.start(dev_keys("wpost-2k"), ON_TCP)
    winning_posts, enough = [], threading.Event()

    def keep_winning(client):
        while not enough.wait(0.002):
            winning_posts.append(status_name(client.prove(load_request("winning-2k"))))

    def tries_of_a_snap(client):
        for tries in (1, 2, 3):  # with no pause, as in Curio
            try:
                client.prove(bulky_request(SNAP, 1 << 20))
            except grpc.RpcError:
                continue
            return tries
        return "stuck"

    address = first.tcp_address() if transport == "tcp" else systemd.address
    with Client(address) as curio, ThreadPoolExecutor(8) as pool:
        try:
            with first.gpus_paused():
                window_post = curio.start("Prove", unsound_request())
                first.wait_for_jobs(1)
                first.process.terminate()
                first.wait_for_log("draining")
                snaps = [pool.submit(tries_of_a_snap, curio) for _ in range(5)]
                wait_until(lambda: first.status()["held_calls"] == 5)
                winning = pool.submit(keep_winning, curio)
                wait_until(lambda: winning_posts or winning.done())
            assert was_found_unsound(window_post.result().result)
            assert first.wait() == 0
            second = systemd.start(dev_keys("wpost-2k"), ON_TCP)
            assert [snap.result() for snap in snaps] == [2] * 5
            wait_until(
                lambda: second.status()["counters"]["failed_by_kind"]["winning-post"]
                or winning.done()
            )
        finally:
            enough.set()
        winning.result()
    assert set(winning_posts) == {"FAILED"}


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
def test_systemd_understands_the_units(tmp_path):
    units = [tmp_path / "czk.service", tmp_path / "czk.socket"]
    service = (ROOT / "contrib/systemd/czk.service.in").read_text()
    units[0].write_text(service.replace("@PREFIX@/bin/czk", str(CZK)))
    shutil.copy(ROOT / "contrib/systemd/czk.socket", units[1])
    command = ["systemd-analyze", "verify", "--man=no", *units]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "czk" not in result.stderr
