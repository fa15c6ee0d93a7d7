"""However a request is framed, and whatever unknown fields it has, the result is the same."""

import pytest
import raw
from client import HEALTH, REFLECTION, bytes_field, status_name, varint
from frames import framed
from harness import unsound_request, was_found_unsound
from raw import DATA, END_HEADERS, END_STREAM, HEADERS, RawConnection, frame, pieces

BLOCK = raw.header_block("Prove")
# A field of every wire type, the largest number, and a group within a group.
UNKNOWN = (
    varint(900 << 3) + varint(2**64 - 1)
    + varint(901 << 3 | 1) + b"\xff" * 8
    + varint(902 << 3 | 5) + b"\xff" * 4
    + bytes_field(2**29 - 1, b"\xff\0")
    + varint(903 << 3 | 3) + b"\x0b\x10\x01\x0c" + bytes_field(1, b"\xff") + varint(903 << 3 | 4)
)  # fmt: skip
WRONG_TYPE = b"\x0d" + b"\xff" * 4  # no message has four fixed bytes as its field 1


def head(stream):
    return frame(HEADERS, END_HEADERS, stream, BLOCK)


def data(stream, body, size=raw.FRAME_BYTES, between=b""):
    return b"".join(frame(DATA, 0, stream, piece) + between for piece in pieces(body, size))


def end(stream):
    return frame(DATA, END_STREAM, stream)


def in_single_bytes(stream, body):
    first, *middle, last = pieces(BLOCK, 1)
    more = b"".join(frame(raw.CONTINUATION, 0, stream, piece) for piece in middle)
    more += frame(raw.CONTINUATION, END_HEADERS, stream, last)
    return frame(HEADERS, 0, stream, first) + more + data(stream, body, 1) + end(stream)


def padded_and_weighted(stream, body):
    flags = END_HEADERS | raw.PADDED | raw.HAS_PRIORITY
    frames = frame(HEADERS, flags, stream, b"\x07" + b"\x80\0\0\0\xff" + BLOCK + bytes(7))
    for piece in [b"", *pieces(body, 100), b""]:
        frames += frame(DATA, raw.PADDED, stream, b"\xff" + piece + bytes(255))
    return frames + end(stream)


def among_other_frames(stream, body):
    others = (
        frame(DATA, 0, stream)
        + frame(0xBB, 0xFF, stream, b"of no known type")
        + frame(raw.PRIORITY, 0, stream, b"\0\0\0\0\x10")
        + frame(raw.RST_STREAM, 0, stream + 2, b"\0\0\0\x08")  # as grpcio, of a call never sent
        + frame(raw.PING, 0, 0, bytes(8))
        + frame(raw.SETTINGS, 0, 0, b"\xab\xcd\0\0\0\1")
    )
    return head(stream) + data(stream, body, 500, others) + end(stream)


def with_metadata_and_trailers(stream, body):
    metadata = raw.literal(b"trace-bin", b"A" * 8000) + raw.literal(b"grpc-encoding", b"identity")
    opening = frame(HEADERS, END_HEADERS, stream, BLOCK + metadata)
    return opening + data(stream, body) + frame(HEADERS, END_HEADERS | END_STREAM, stream, metadata)


@pytest.fixture(scope="module")
def job(daemon):
    return daemon.client.pack("SubmitProof", unsound_request(requestId="framed")["submit"])


@pytest.fixture(scope="module")
def check(daemon, job):
    """Asserts that a call has the answer that a stock client gets."""
    expected = daemon.client.prove(bytes_field(1, job))
    assert was_found_unsound(expected)

    def check_call(call):
        result = daemon.client.unpack("Prove", call.reply).result
        assert (call.code, result.job_id, status_name(result)) == ("OK", "framed", "FAILED")
        assert result.error_message == expected.error_message

    return check_call


@pytest.mark.parametrize(
    "framing",
    [in_single_bytes, padded_and_weighted, among_other_frames, with_metadata_and_trailers],
)
def test_any_framing(daemon, job, check, framing):
    with RawConnection(daemon.address) as connection:
        call = connection.new_call()
        connection.unsent += framing(call.stream, framed(bytes_field(1, job)))
        check(connection.wait(call))


def test_calls_that_alternate_and_a_reply_that_is_read_in_single_bytes(daemon, job, check):
    with RawConnection(daemon.address, window=1) as connection:
        calls = [connection.open("Prove", framed(bytes_field(1, job))) for _ in range(2)]
        while calls[0].unsent:
            for call in calls:
                connection.send(call, most=37)
        for call in calls:
            for size in range(1, 20):
                connection.run_until(lambda call=call, size=size: len(call.body) == size)
                connection.grant(call.stream, 1)
            connection.grant(call.stream, 1 << 16)
            check(connection.wait(call))


def test_unknown_fields_around_and_inside_a_job(daemon, job, check):
    extra = UNKNOWN + WRONG_TYPE
    with RawConnection(daemon.address) as connection:
        check(connection.call("Prove", extra + bytes_field(1, extra + job + extra) + extra))


def test_unknown_fields_in_every_other_request(daemon, job):
    daemon.client.wait(daemon.client.call("SubmitProof", UNKNOWN + job).job_id)
    extension = bytes_field(1, b"a.B") + b"\x10\x07"
    requests = [
        ("AwaitProof", bytes_field(1, b"framed"), "OK"),
        ("CancelProof", bytes_field(1, b"framed"), "OK"),
        ("EvictSRS", bytes_field(1, b"snap-2k"), "OK"),
        ("PreloadSRS", bytes_field(1, b"snap-2k"), "FAILED_PRECONDITION"),
        (f"{HEALTH}/Check", b"", "OK"),
        (f"{REFLECTION}/ServerReflectionInfo", bytes_field(5, extension), "OK"),
    ]
    with RawConnection(daemon.address) as connection:
        for method, message, code in requests:
            plain = connection.call(method, message)
            within = message.replace(bytes_field(5, extension), bytes_field(5, extension + UNKNOWN))
            other = connection.call(method, UNKNOWN + within + WRONG_TYPE)
            assert (other.code, other.body) == (code, plain.body), method
        for method in ("GetStatus", "GetMetrics"):
            assert connection.call(method, UNKNOWN + WRONG_TYPE).code == "OK"
