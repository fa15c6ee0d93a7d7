"""One HTTP/2 connection that carries everything: flow control, limits, PING and idleness."""

from contextlib import suppress

import pytest
from client import bytes_field, status_name
from frames import POREP, SNAP, WINDOW_POST, Connection, bulky_request, framed
from harness import (
    Daemon,
    connect,
    dev_keys,
    load_request,
    unsound_request,
    wait_until,
    was_found_unsound,
)

MIB = 1 << 20
WINNING_POST_BYTES = 164_064  # at 32 GiB


@pytest.fixture(scope="module")
def daemon(backend):
    """No upload stalls, however slowly these tests run."""
    with Daemon(dev_keys("wpost-2k"), {"daemon.stall_timeout": "1h"}, backend=backend) as shared:
        yield shared


def begin_seals(connection, count, size=51_000_000):
    """Opens that many uploads, and sends the first kilobyte of each."""
    body = framed(bulky_request(POREP, size))
    calls = [connection.open("Prove", body) for _ in range(count)]
    for call in calls:
        connection.send(call, most=1000)
    connection.settle()
    return calls


def push(connection, calls, rounds):
    """How many bytes each call gets out in that many round trips."""
    before = [call.sent for call in calls]
    for _ in range(rounds):
        for call in calls:
            connection.send(call)
        connection.settle()
    return [call.sent - sent for call, sent in zip(calls, before, strict=False)]


def result_of(daemon, call):
    return daemon.client.unpack("Prove", call.reply).result


def test_post_passes_ten_seal_uploads(daemon):
    with Connection(daemon.address) as connection:
        seals = begin_seals(connection, 10)
        push(connection, seals, 1)
        assert sum(connection.window(seal) for seal in seals) <= 2 * MIB
        post = connection.open(
            "Prove", framed(daemon.client.pack("Prove", load_request("wpost-2k")))
        )
        assert connection.window(post) > WINNING_POST_BYTES + 1000
        assert status_name(result_of(daemon, connection.finish(post))) == "COMPLETED"
        assert all(seal.unsent and not seal.ended for seal in seals)


def test_seal_uploads_take_turns_and_pause_for_a_large_post(daemon):
    with Connection(daemon.address) as connection:
        seals = begin_seals(connection, 4)
        push(connection, seals, 1)
        assert [sent > 0 for sent in push(connection, seals, 2)] == [True, True, False, False]

        post = connection.open("Prove", framed(bulky_request(WINDOW_POST, 20 * MIB)))
        connection.send(post, most=1000)
        push(connection, seals, 1)
        assert push(connection, seals, 2) == [0, 0, 0, 0]
        assert connection.window(post) >= 8 * MIB

        connection.finish(post)
        connection.http2.reset_stream(seals.pop(0).stream)
        assert [sent > 0 for sent in push(connection, seals, 2)] == [True, True, False]


def test_stock_client_gets_ten_seal_uploads_and_a_post_through(daemon):
    seals = [daemon.client.start("Prove", bulky_request(SNAP, 3 * MIB)) for _ in range(10)]
    assert was_found_unsound(daemon.client.prove(unsound_request()))
    assert {status_name(seal.result().result) for seal in seals} == {"FAILED"}


def test_seal_calls_cannot_use_up_the_streams(start):
    daemon = start(["wpost-2k"], {"scheduler.max_queue": 3})
    with Connection(daemon.address) as connection:
        assert connection.http2.remote_settings.max_concurrent_streams > 2 * 3
        seals = begin_seals(connection, 3 + 512 + 2, MIB)
        assert [seal.ended for seal in seals] == [False] * (3 + 512) + [True, True]
        assert seals[-1].code == "RESOURCE_EXHAUSTED"
        assert "scheduler.max_queue" in seals[-1].details
        post = framed(daemon.client.pack("Prove", unsound_request()))
        assert was_found_unsound(result_of(daemon, connection.call("Prove", post)))


def test_tenth_seal_job_on_a_connection_brings_one_warning(daemon):
    before = daemon.log.count("seal jobs on one connection")
    with Connection(daemon.address) as connection, Connection(daemon.address) as other:
        begin_seals(other, 9, MIB)
        for count, warnings in ((9, 0), (1, 1), (2, 1)):
            begin_seals(connection, count, MIB)
            assert daemon.log.count("seal jobs on one connection") == before + warnings


def test_framing_and_field_order_do_not_matter(daemon):
    job = daemon.client.message("Prove", unsound_request()).submit
    kind = type(job)(proof_kind=job.proof_kind).SerializeToString()
    job.ClearField("proof_kind")
    unknown = bytes_field(99, bytes(300_000))
    body = framed(bytes_field(1, unknown + job.SerializeToString()) + bytes_field(1, kind))
    with Connection(daemon.address) as connection:
        call = connection.open("Prove", body, content_type="application/grpc+proto")
        connection.send(call, most=20, frame_bytes=1)
        connection.finish(call, frame_bytes=999, padding=255)
        assert was_found_unsound(result_of(daemon, call))


def test_bad_calls_are_refused_and_the_connection_lives(daemon):
    empty = framed(b"")
    cases = [
        ("Prove", framed(b"x", 128 * MIB + 1), {}, "RESOURCE_EXHAUSTED", "limit is 134217728"),
        ("GetStatus", framed(b"x", MIB), {}, "RESOURCE_EXHAUSTED", "limit is 65536"),
        ("GetStatus", b"\1" + empty[1:], {}, "UNIMPLEMENTED", "compressed"),
        ("GetStatus", empty + empty, {}, "UNIMPLEMENTED", "got more"),
        ("GetStatus", empty[:3], {}, "INTERNAL", "inside a message"),
        ("GetStatus", empty, {"grpc_timeout": "soon"}, "INVALID_ARGUMENT", "grpc-timeout"),
        ("Forge", empty, {}, "UNIMPLEMENTED", "ProvingEngine/Forge"),
    ]
    with Connection(daemon.address) as connection:
        for method, body, headers, code, words in cases:
            call = connection.call(method, body, **headers)
            assert call.code == code
            assert words in call.details
        call = connection.call("GetStatus", empty, content_type="text/html")
        assert call.headers[":status"] == "415"
        assert connection.call("GetStatus", empty).code == "OK"


def test_other_protocol_is_dropped_with_a_reason(daemon):
    with connect(daemon.address) as connection:
        connection.sendall(b"GET /status HTTP/1.1\r\nHost: localhost\r\n\r\n")
        daemon.wait_for_log("does not speak gRPC")


def test_silent_connections_do_not_keep_a_post_out(daemon):
    with daemon.gpus_paused():
        waiting = daemon.client.start("Prove", unsound_request())
        daemon.wait_for_jobs(1)
        silent = [connect(daemon.address) for _ in range(520)]
        with Connection(daemon.address) as connection:
            assert connection.call("GetStatus", framed(b"")).code == "OK"
    assert was_found_unsound(waiting.result().result)
    while silent[0].recv(1000):  # the oldest was closed
        pass
    for connection in silent:
        connection.close()


def test_ping_finds_a_dead_peer(start):
    daemon = start(["wpost-2k"], {"daemon.ping_interval": "50ms", "daemon.ping_timeout": "200ms"})
    request = framed(daemon.client.pack("Prove", unsound_request(requestId="orphan")))
    daemon.disconnect()

    def leave_a_job():
        with suppress(AssertionError, OSError), Connection(daemon.address) as connection:
            connection.send(connection.open("Prove", request))
            while not connection.closed:  # and answers no PING
                connection.receive()
        return daemon.status()["pipelines"]

    with daemon.gpus_paused():
        wait_until(leave_a_job, "a job to be admitted before the timeout")
        daemon.wait_for_log("did not answer a PING")
        daemon.wait_for_log("job orphan is cancelled")


def test_only_a_connection_without_a_call_is_idle(start):
    patience = {"ping_interval": "50ms", "ping_timeout": "1h", "idle_timeout": "500ms"}
    daemon = start(["wpost-2k"], {f"daemon.{key}": value for key, value in patience.items()})
    request = framed(daemon.client.pack("Prove", unsound_request()))
    daemon.disconnect()

    def outlasts_the_timeout():
        """A connection may well be idle for that long before its call opens."""
        with suppress(AssertionError, OSError), Connection(daemon.address) as connection:
            connection.send(connection.open("Prove", request))
            connection.run_until(lambda: connection.pings_received > 15 or connection.told_to_go)
            return not connection.told_to_go
        return False

    with daemon.gpus_paused():
        wait_until(outlasts_the_timeout, "a connection with a call to stay")
    with Connection(daemon.address) as connection:
        connection.run_until(lambda: connection.told_to_go)


def test_waiting_seal_upload_is_weighed_again_when_its_turn_comes(start):
    daemon = start(["wpost-2k"], {"daemon.stall_timeout": "1h"})
    with daemon.gpus_paused(), Connection(daemon.address) as connection:
        daemon.client.submit(unsound_request())  # keeps the drain going
        first, second, third = begin_seals(connection, 3, 4 * MIB)
        daemon.process.terminate()
        daemon.wait_for_log("draining")
        connection.http2.reset_stream(first.stream)
        connection.settle()
        push(connection, [third], 2)
        assert (second.ended, third.ended, third.sent) == (False, False, 256 << 10)
        assert daemon.status()["held_calls"] == 1
        daemon.resume_gpus()
        assert daemon.wait() == 0
