"""Prove, SubmitProof, AwaitProof and CancelProof."""

import time
import uuid

import grpc
import pytest
from client import Client, failure_of, status_name
from frames import Connection, framed
from harness import Daemon, load_request, unsound_request, verifies, wait_until, was_found_unsound
from jobs import SEAL, cancel, miss_deadline, own_keys, submit

GOOD = load_request("wpost-2k", requestId="good")
MALFORMED = load_request("wpost-2k", requestId="good", vanillaProofs=["AAAA"])


def named(request_id):
    return unsound_request(requestId=request_id)


def test_partitions_with_one_id_each_get_their_own_proof_and_timings(daemon):
    same_id = "wdpost-1000-0-[1 2 3 4 5 6 7 8]"
    requests = [load_request(name, requestId=same_id) for name in ("wpost-2k", "wpost-2k-padded")]
    began = time.monotonic()
    with daemon.gpus_paused():
        calls = [daemon.client.start("Prove", request) for request in requests]
        daemon.wait_for_jobs(2)
    results = [call.result().result for call in calls]
    wall_ms = (time.monotonic() - began) * 1000
    assert [(status_name(r), r.job_id, len(r.proof)) for r in results] == [
        ("COMPLETED", same_id, 192)
    ] * 2
    verdicts = [[verifies(q, r.proof, daemon.params) for r in results] for q in requests]
    assert verdicts == [[True, False], [False, True]]
    for r in results:
        parts = r.queue_wait_ms + r.srs_load_ms + r.synthesis_ms + r.gpu_compute_ms
        assert 0 < r.gpu_compute_ms <= parts <= r.total_ms + 4  # each part is rounded
        assert r.total_ms <= wall_ms + 1


def test_bad_payload_is_a_failed_result_and_no_error(daemon):
    result = daemon.client.prove(MALFORMED)
    assert (status_name(result), result.proof) == ("FAILED", b"")
    assert result.error_message


@pytest.mark.parametrize(
    ("method", "message", "words"),
    [
        ("Prove", {}, "no submit"),
        ("Prove", {"submit": {}}, "proof_kind must be 1 to 4, not 0"),
        ("SubmitProof", {"proofKind": 5}, "not 5"),
        ("SubmitProof", {"proofKind": 3, "requestId": "x" * 1025}, "request_id has 1025 bytes"),
        ("Prove", b"\x0a\x7f", "ends inside"),
        ("AwaitProof", b"\x0a\x7f", "not a valid cuzk.v1.AwaitProofRequest"),
    ],
)
def test_malformed_request_is_an_invalid_argument(daemon, method, message, words):
    code, details = failure_of(daemon.client.start(method, message))
    assert code == "INVALID_ARGUMENT"
    assert words in details


def test_submitted_jobs_with_one_id_are_told_apart(daemon):
    requests = [named("twin"), load_request("wpost-2k", requestId="twin", randomness="")]
    with daemon.gpus_paused():
        receipts = [daemon.client.call("SubmitProof", request["submit"]) for request in requests]
    assert receipts[0].job_id == "twin" != receipts[1].job_id
    assert [receipt.queue_position for receipt in receipts] == [0, 1]
    first, second, first_again = (daemon.client.wait(receipts[i].job_id) for i in (0, 1, 0))
    assert was_found_unsound(first)
    assert "randomness" in second.error_message
    assert first_again == first


def test_empty_id_gets_a_uuid(daemon):
    job_id = daemon.client.submit(named(""))
    assert uuid.UUID(job_id).version == 4
    assert daemon.client.wait(job_id).job_id == job_id


def test_id_resubmitted_after_a_failure_gives_the_new_result(daemon):
    assert status_name(daemon.client.wait(daemon.client.submit(MALFORMED))) == "FAILED"
    assert daemon.client.submit(GOOD) == "good"
    assert status_name(daemon.client.wait("good")) == "COMPLETED"


def test_await_honours_its_timeout_and_the_job_goes_on(daemon):
    with daemon.gpus_paused():
        job_id = daemon.client.submit(named("slow"))
        assert status_name(daemon.client.wait(job_id, timeout_ms=20)) == "TIMEOUT"
        waiting = daemon.client.start("AwaitProof", {"jobId": job_id}, timeout=0.05)
        assert failure_of(waiting)[0] == "DEADLINE_EXCEEDED"
    assert was_found_unsound(daemon.client.wait(job_id, timeout_ms=2**64 - 1))


def test_await_of_an_unknown_id_is_not_found(daemon):
    code, details = failure_of(daemon.client.start("AwaitProof", {"jobId": "nöbody 100%"}))
    assert code == "NOT_FOUND"
    assert "nöbody 100%" in details


def test_cancel_ends_every_job_under_the_id(daemon):
    with daemon.gpus_paused():
        job_ids = [daemon.client.submit(named(name)) for name in ("doomed", "doomed", "spared")]
        proving = daemon.client.start("Prove", named("doomed"))
        daemon.wait_for_jobs(4)
        wait_until(lambda: daemon.unfinished_jobs()[0]["state"] != "queued")
        assert daemon.client.call("CancelProof", {"jobId": "doomed"}).was_running
        assert status_name(proving.result().result) == "CANCELLED"
    outcomes = [status_name(daemon.client.wait(job_id)) for job_id in job_ids]
    assert outcomes == ["CANCELLED", "CANCELLED", "FAILED"]
    assert not daemon.client.call("CancelProof", {"jobId": "doomed"}).was_running


@pytest.mark.parametrize("way", ["cancel", "disconnect"])
def test_prove_is_dropped_when_its_client_leaves(daemon, way):
    cancelled = daemon.status()["counters"]["total_cancelled"]
    with daemon.gpus_paused(), Connection(daemon.address) as connection:
        call = connection.open("Prove", framed(daemon.client.pack("Prove", named("left"))))
        connection.send(call)
        daemon.wait_for_jobs(1)
        if way == "cancel":
            connection.http2.reset_stream(call.stream)
            connection.flush()
        else:
            connection.socket.close()
        daemon.wait_for_jobs(0)
    assert daemon.status()["counters"]["total_cancelled"] == cancelled + 1


def test_prove_is_dropped_at_a_stock_clients_deadline(daemon):
    with daemon.gpus_paused():
        request = named("overdue")
        miss_deadline(
            daemon, "overdue", lambda: failure_of(daemon.client.start("Prove", request, 0.5))[0]
        )
        daemon.wait_for_log("job overdue is cancelled")
        daemon.wait_for_jobs(0)


def test_prove_is_dropped_at_its_deadline_though_the_client_stays(daemon):
    with daemon.gpus_paused(), Connection(daemon.address) as connection:
        request = framed(daemon.client.pack("Prove", named("late")))
        miss_deadline(
            daemon, "late", lambda: connection.call("Prove", request, grpc_timeout="300m").code
        )
        jobs = {job["job_id"]: job["state"] for job in daemon.status()["pipelines"]}
        assert jobs["late"] == "cancelled"


def test_memory_of_dropped_jobs_is_freed(daemon):
    def used():
        return daemon.status()["memory"]["used_bytes"]

    daemon.client.prove(named("loads the key"))
    padding = 8 << 20  # of bytes after a sector's proof, which the decoder allows
    request = daemon.client.message("Prove", named("bulky"))
    request.submit.vanilla_proofs[0] += bytes(padding)
    with daemon.gpus_paused():
        before = used()
        with Client(daemon.address) as client:
            calls = [client.start("Prove", request) for _ in range(8)]
            daemon.wait_for_jobs(len(calls))
            assert used() > before + padding
        wait_until(lambda: used() < before + padding, "the memory")


def test_queue_and_results_are_bounded(start):
    daemon = start(["wpost-2k"], {"scheduler.max_queue": 2, "scheduler.max_results": 1})
    with daemon.gpus_paused():
        job_ids = [daemon.client.submit(named(name)) for name in "ab"]
        code, details = failure_of(daemon.client.start("Prove", GOOD))
        assert code == "RESOURCE_EXHAUSTED"
        assert "scheduler.max_queue" in details
        daemon.client.call("CancelProof", {"jobId": job_ids[0]})
    daemon.wait_for_jobs(0)
    assert was_found_unsound(daemon.client.wait(job_ids[1]))
    with pytest.raises(grpc.RpcError, match="NOT_FOUND"):
        daemon.client.wait(job_ids[0])


def test_queue_full_of_seal_jobs_still_takes_a_post(backend):
    with (
        own_keys(real_seal=False) as keys,
        Daemon(
            keys, {"scheduler.max_queue": 2, "daemon.hold_timeout": "1s"}, backend=backend
        ) as daemon,
        daemon.gpus_paused(),
    ):
        submit(daemon, SEAL, "a", "b")
        refused = daemon.client.start("Prove", load_request(SEAL))
        assert failure_of(refused)[0] == "RESOURCE_EXHAUSTED"
        assert daemon.client.submit(named("post")) == "post"
        cancel(daemon, "a", "b", "post")
