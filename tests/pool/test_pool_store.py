"""What JetStream holds: no leak, room for PoSt, and the jobs that an earlier release saved."""

import base64
import gzip
import json
from pathlib import Path

import pytest
from client import status_name
from harness import UNSOUND_SECTOR, unsound_request, wait_until, was_found_unsound
from nats_tools import BareClient
from pool import request_of
from pool_jobs import (
    HOLD,
    POST,
    SEAL,
    SECTOR,
    WINNING,
    assert_completed,
    assert_valid,
    outcome,
    start,
    submit,
    wait_when_restored,
)

KIB = 1024


def small_pool(make_pool, lease=5, **limits):
    pool = make_pool(lease=lease)
    pool.server.limit(**limits)
    return pool.start_servers()


def test_the_server_counts_nothing_of_jobs_that_have_ended(make_pool):
    pool = small_pool(make_pool, max_file_store=512 * KIB, max_memory_store=64 * KIB)
    front = pool.front({"scheduler.max_results": 1})
    pool.start_workers(front, 1)
    for _ in range(8):  # which pass twice those limits through the server
        assert_completed(outcome(start(front)))
        assert_completed(outcome(start(front, POST)))
        assert_completed(front.client.wait(submit(front)))
    pool.wait_until_tidy(results=1)

    def counts_only_the_result():
        counted = pool.server.jetstream()
        return (counted["storage"], counted["memory"]) == (counted["bytes"], 0)

    wait_until(counts_only_the_result, "the server to count what it holds")
    assert pool.server.jetstream()["bytes"] < 2 * KIB


@pytest.mark.parametrize("post", [POST, WINNING])
def test_seals_that_fill_the_store_wait_and_shut_out_no_post(make_pool, post):
    pool = small_pool(make_pool, max_file_store=48 * KIB)
    front = pool.front()
    (worker,) = pool.start_workers(front, 1, HOLD)
    seals = [start(front) for _ in range(6)]
    front.wait_for_trouble("the pool's store is full")
    with BareClient(pool.server, "czk-front") as other:  # takes the last bytes
        filler = f"czk.request.other.{1:016x}"
        sequences = []
        while "error" not in (answer := other.ask(filler, bytes(64))):
            sequences.append(answer["seq"])
        assert_valid(pool, outcome(start(front, post)), post)
        assert_valid(pool, front.client.wait(submit(front, post)), post)
        for sequence in sequences:
            other.ask("$JS.API.STREAM.MSG.DELETE.CZK_REQUESTS", b'{"seq":%d}' % sequence)

    worker.act("prove")
    for seal in seals:
        assert_completed(outcome(seal))
    wait_until(lambda: not front.trouble())
    pool.wait_until_tidy(results=1)


def test_a_seal_that_cannot_be_saved_is_refused_with_the_cause(make_pool):
    pool = small_pool(make_pool, lease=0.5, max_file_store=8 * KIB)
    front = pool.front()
    pool.start_workers(front, 1)
    refused = front.client.start("SubmitProof", request_of(SECTOR)["submit"])
    assert refused.code().name == "UNAVAILABLE"
    assert "could not be saved in the pool: the pool's store is full" in refused.details()
    front.wait_for_jobs(0)
    pool.wait_until_tidy()


def test_a_post_takes_the_disk_if_the_server_has_no_memory_for_it(make_pool):
    pool = small_pool(make_pool, max_memory_store=64)
    front = pool.front()
    pool.start_workers(front, 1)
    assert_valid(pool, outcome(start(front, POST)), POST)
    pool.wait_until_tidy()


def test_accounts_that_deny_a_subject_are_named_and_cost_no_post(make_pool):
    pool = make_pool(lease=2)
    accounts = pool.server.folder / "accounts.conf"
    lines = accounts.read_text().replace("MSG.DELETE.*", "MSG.DELETE.CZK_ORDERS").splitlines()
    kept = [line for line in lines if "czk.post" not in line and "CZK_POSTS" not in line]
    accounts.write_text("\n".join(kept))
    pool.start_servers()
    front = pool.front()
    pool.worker()
    wait_until(lambda: any(POST in worker["takes"] for worker in front.workers().values()))
    front.wait_for_trouble("the pool's server needs the accounts.conf of this czk")
    front.wait_for_log("JetStream: .*CZK_POSTS")
    assert_valid(pool, outcome(start(front, POST)), POST)


def test_a_long_queue_waits_in_the_front_and_not_in_the_store(pool):
    front = pool.front()
    (worker,) = pool.start_workers(front, 1, HOLD)
    calls = [start(front) for _ in range(60)]
    front.wait_for_orders(held=1, waiting=59)
    pool.wait_for_items(11)  # 8, and 3 for the GPU
    for call in calls[20:]:
        call.cancel()
    front.wait_for_jobs(20)
    worker.act("prove")
    for call in calls[:20]:
        assert_completed(outcome(call))
    pool.wait_until_tidy()


def test_bad_sectors_come_back_as_a_list_also_after_a_restart(pool):
    front = pool.front()
    pool.start_workers(front, 1, "misjudge")
    assert list(front.client.prove(unsound_request()).bad_sectors) == [int(UNSOUND_SECTOR)]
    job = front.client.submit(unsound_request())
    assert list(front.client.wait(job).bad_sectors) == [int(UNSOUND_SECTOR)]
    assert front.stop() == 0
    restored = wait_when_restored(pool.front(), job).result()
    assert list(restored.bad_sectors) == [int(UNSOUND_SECTOR)]


def replay(server, streams):
    """Stores each message under its old sequence. A copy of the server's folder would not do: the
    server drops what is a week old."""
    with BareClient(server, "czk-front") as client:
        for name, stream in streams.items():
            create = f"$JS.API.STREAM.CREATE.{name}"
            assert "error" not in client.ask(create, json.dumps(stream["config"]).encode())
            for message in stream["messages"]:
                data = base64.b64decode(message["data"])
                while (stored := client.ask(message["subject"], data)["seq"]) < message["seq"]:
                    client.ask(f"$JS.API.STREAM.MSG.DELETE.{name}", b'{"seq":%d}' % stored)


def test_what_release_627522a_saved_is_taken_up(pool):
    saved = json.loads(gzip.decompress(Path(__file__).with_name("627522a.json.gz").read_bytes()))
    replay(pool.server, saved["streams"])
    front = pool.front()
    completed = wait_when_restored(front, "completed").result()
    assert completed.proof == base64.b64decode(saved["completed_proof"])
    assert_valid(pool, completed, POST)
    assert was_found_unsound(front.client.wait("failed"))
    assert status_name(front.client.wait("cancelled")) == "CANCELLED"

    front.wait_for_orders(held=0, waiting=2)
    pool.worker()
    for job, circuit in [("seal", SEAL), ("post", POST)]:
        assert_valid(pool, front.client.wait(job), circuit)
    assert front.metrics()["czk_pool_orders_total"] == 1  # the seal's item was adopted
    pool.wait_until_tidy(results=5)
