"""Clients that are slow or silent hold connections, streams, memory and descriptors. None of that
keeps a PoSt out."""

from contextlib import ExitStack

import pytest
import raw
from client import HEALTH, bytes_field, status_name
from frames import POREP, SNAP, WINDOW_POST, WINNING_POST, bulky_request, framed
from harness import CZK, Daemon, connect, dev_keys, unsound_request, wait_until, was_found_unsound
from jobs import MIB, SEAL, budget_with, own_keys, submit, wait_for_states
from raw import RawConnection

ROOM = 64 * MIB  # of which WindowPoSt has 24 MiB, and one of its requests a quarter of that
STALL_SECONDS = 0.2
HOG_BYTES = 5 * MIB + MIB // 2


@pytest.fixture(scope="module")
def daemon(backend):
    config = budget_with(ROOM, backend) | {"daemon.stall_timeout": f"{STALL_SECONDS}s"}
    with Daemon(dev_keys("wpost-2k"), config, backend=backend) as shared:
        yield shared


@pytest.fixture
def stack():
    with ExitStack() as connections:
        yield connections


def start_post(daemon, connection, extra_bytes=0):
    request = daemon.client.pack("Prove", unsound_request()) + bytes_field(15, bytes(extra_bytes))
    return connection.start("Prove", request)


def is_proved(daemon, connection, call):
    assert connection.wait(call).code == "OK", call.details
    return was_found_unsound(daemon.client.unpack("Prove", call.reply).result)


def stall(connection, request, keep=1):
    call = connection.upload(connection.open("Prove", framed(request)), keep)
    connection.settle()
    return call


def used_bytes(daemon):
    return daemon.status()["memory"]["used_bytes"]


def test_upload_counts_with_what_has_arrived_until_its_client_leaves(daemon):
    daemon.wait_for_gpus()
    idle = used_bytes(daemon)
    with RawConnection(daemon.address) as connection:
        call = stall(connection, bulky_request(POREP, 7 * MIB), keep=7 * MIB - 1000)
        assert 1000 < used_bytes(daemon) - idle < 16384
        connection.upload(call, keep=3 * MIB)
        connection.settle()
        assert 4 * MIB < used_bytes(daemon) - idle < 8 * MIB
    wait_until(lambda: used_bytes(daemon) <= idle)


@pytest.mark.parametrize("kind", [WINDOW_POST, 0], ids=["PoSt", "no kind"])
def test_stalled_uploads_give_their_memory_to_a_post(daemon, stack, kind):
    silent, prompt = (stack.enter_context(RawConnection(daemon.address)) for _ in range(2))
    hogs = [stall(silent, bulky_request(kind, HOG_BYTES)) for _ in range(4)]
    # A seal's upload goes on only once no PoSt's is under way, so its end shows that they stalled.
    assert silent.wait(silent.start("Prove", bulky_request(SNAP, 3 * MIB))).code == "OK"
    assert not any(hog.ended for hog in hogs)
    assert is_proved(daemon, prompt, start_post(daemon, prompt, 3 * MIB))
    silent.settle()
    assert hogs[0].code == "RESOURCE_EXHAUSTED"
    assert "memory.total_budget" in hogs[0].details


def test_uploads_never_hold_more_than_their_lane_nor_take_from_another(daemon, stack):
    silent = stack.enter_context(RawConnection(daemon.address))
    post = stall(silent, bulky_request(WINDOW_POST, HOG_BYTES))
    winning = [stall(silent, bulky_request(WINNING_POST, 3 * MIB // 2)) for _ in range(8)]
    assert sum(not call.ended for call in winning) == 5  # in 8 MiB
    assert not post.ended
    assert silent.wait(silent.upload(post)).code == "OK"


@pytest.mark.parametrize("ahead", [[WINDOW_POST], [POREP, POREP]], ids=["PoSt", "seals"])
def test_stalled_uploads_do_not_pause_a_seal_and_may_go_on_later(daemon, ahead):
    with RawConnection(daemon.address) as connection:
        stalled = [stall(connection, bulky_request(kind, 3 * MIB), 3 * MIB - 99) for kind in ahead]
        calls = [connection.start("Prove", bulky_request(SNAP, 3 * MIB))]
        assert not any(call.ended for call in stalled)
        for call in calls + stalled:
            reply = connection.wait(connection.upload(call)).reply
            assert status_name(daemon.client.unpack("Prove", reply).result) == "FAILED"


def test_post_that_trickles_does_not_pause_a_seal(daemon):
    with RawConnection(daemon.address) as connection:
        post = stall(connection, bulky_request(WINDOW_POST, MIB), MIB - 99)
        seal = connection.open("Prove", framed(bulky_request(SNAP, MIB)))

        def seal_is_sent():
            connection.send(post, most=1)
            connection.send(seal)
            connection.settle()
            return not seal.unsent

        wait_until(seal_is_sent)
        assert (connection.wait(seal).code, post.ended) == ("OK", False)


def test_stalled_requests_give_up_their_streams(daemon):
    with RawConnection(daemon.address) as connection:
        streams = connection.settings[raw.MAX_STREAMS]
        for _ in range(streams):
            connection.open("Prove")
        connection.run_until(lambda: connection.ended >= 256)
        refused = next(call for call in connection.calls.values() if call.ended)
        assert (refused.code, "stalled" in refused.details) == ("RESOURCE_EXHAUSTED", True)
        assert is_proved(daemon, connection, start_post(daemon, connection))


def test_request_that_stalls_for_the_idle_timeout_is_refused(start):
    daemon = start([], {"daemon.stall_timeout": "50ms", "daemon.idle_timeout": "1s"})
    with RawConnection(daemon.address) as connection:
        call = connection.wait(connection.open("Prove"))
        assert (call.code, "idle_timeout" in call.details) == ("DEADLINE_EXCEEDED", True)


def test_connections_with_open_calls_give_way_unless_they_have_a_job(daemon, stack):
    with daemon.gpus_paused():
        owner = stack.enter_context(RawConnection(daemon.address))
        job = start_post(daemon, owner)
        owner.settle()
        crowd = []
        for number in range(530):
            crowd.append(connection := stack.enter_context(RawConnection(daemon.address)))
            if number % 2:
                connection.open("Prove")
            else:
                connection.start(f"{HEALTH}/Watch")
            connection.settle()
        newcomer = stack.enter_context(RawConnection(daemon.address))
        post = start_post(daemon, newcomer)
    assert is_proved(daemon, owner, job)
    assert is_proved(daemon, newcomer, post)
    for connection in (crowd[0], crowd[30]):
        connection.settle()
    assert (crowd[0].closed, crowd[0].calls[1].code) == (True, "UNAVAILABLE")
    assert not crowd[30].closed


def test_clients_cannot_use_up_the_descriptors(backend, stack):
    """The daemon raises its limit to 128. Half of that is for connections."""
    program = ("prlimit", "--nofile=32:128", CZK, "serve")
    with own_keys(False) as keys, Daemon(keys, backend=backend, program=program) as daemon:
        with daemon.gpus_paused():
            submit(daemon, SEAL, "a", "b", "c")
            wait_for_states(daemon, c="ready")
            daemon.disconnect()
            seals = []
            for _ in range(70):
                seals.append(connection := stack.enter_context(RawConnection(daemon.address)))
                connection.start("Prove", bulky_request(SNAP, 10))
                connection.settle()
            assert len(daemon.unfinished_jobs()) == 3 + 64
            for address in [daemon.status_address, daemon.address] * 150:
                stack.enter_context(connect(address))
            post = daemon.client.start("Prove", unsound_request())
            daemon.wait_for_jobs(3 + 63 + 1)
            for connection in seals:
                connection.socket.close()
            for job_id in "abc":
                daemon.client.call("CancelProof", {"jobId": job_id})
        assert was_found_unsound(post.result().result)
        assert "Too many open files" not in daemon.log
