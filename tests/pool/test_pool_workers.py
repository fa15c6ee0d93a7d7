"""Workers that die, hang, lie or leave, and jobs that are no longer wanted."""

import json
import os
import signal

import pytest
from client import bytes_field, status_name, varint
from harness import http_get, wait_until
from nats_tools import BareClient
from pool import CRITICAL, HIGH, LOW, NORMAL
from pool_jobs import (
    HOLD,
    POST,
    SECTOR,
    WINNING,
    assert_completed,
    assert_valid,
    failure,
    first_to_begin,
    outcome,
    start,
    submit,
)

# A front's lease says when a worker is lost, and a worker's own says when its GPU hangs.
NEVER_HANGS = {"cluster.lease": "600s"}
SOON_HANGS = {"cluster.lease": "1s"}


def incidents(front):
    timeline = json.loads(http_get(front.status_address, "/timeline")[1])
    return " ".join(entry["message"] for entry in timeline["failures"])


@pytest.mark.parametrize("mishap", ["killed", "frozen", "muted"])
def test_jetstream_gives_a_silent_workers_job_to_another(quick_pool, mishap):
    pool = quick_pool
    front = pool.front()
    (link,) = pool.proxies()
    first = pool.worker(HOLD, NEVER_HANGS, via=[link])
    front.wait_for_workers(first)
    call = start(front)
    first.wait_until_begun()
    if mishap == "killed":
        first.kill()
    elif mishap == "frozen":
        os.killpg(first.process.pid, signal.SIGSTOP)
    else:
        link.mute()
    second = pool.worker(config=NEVER_HANGS)
    assert_valid(pool, outcome(call))
    assert second.begun()
    wait_until(lambda: "worker worker-0 is lost" in incidents(front))
    wait_until(lambda: front.workers()[first.name]["state"] == "lost")
    # The loss posts nothing. Only a worker that is too slow to pull can make the front do so.
    assert front.metrics()["czk_pool_orders_total"] == 1 + front.log.count("delivered its work")
    assert front.metrics()['czk_worker_up{worker="worker-0"}'] == 0

    if mishap != "killed":
        first.resume_gpus()
        link.heal()
        first.wait_for_log("simulation: cancelled")
        wait_until(lambda: front.workers()[first.name]["state"] == "idle")


def test_a_worker_renews_its_lease_while_it_proves(pool):
    front = pool.front()
    (link,) = pool.proxies()
    worker = pool.worker(HOLD, via=[link])
    call = start(front)
    worker.wait_until_begun()
    before = link.renewals
    wait_until(lambda: link.renewals >= before + 2, "renewals")
    worker.act("prove")
    assert_completed(outcome(call))


def test_a_worker_whose_gpu_hangs_gives_up_its_item_until_it_works_again(pool):
    front = pool.front()
    first = pool.worker("hang", SOON_HANGS | {"gpus.hang_timeout": "1h"})
    call = start(front)
    first.wait_until_begun()
    pool.worker()
    assert_valid(pool, outcome(call))
    assert "it hangs" in front.workers()[first.name]["last_fault"]
    wait_until(lambda: front.workers()[first.name]["state"] == "unusable")
    first.act(HOLD)
    first.wait_for_log("simulation: cancelled")
    wait_until(lambda: front.workers()[first.name]["cards"] == 1)


@pytest.mark.parametrize("order", ["kept", "posted again"])
def test_a_job_that_kills_three_workers_fails_and_spares_the_fourth(quick_pool, order):
    pool = quick_pool
    front = pool.front()
    call = start(front, priority=LOW)
    for killed in range(3):
        pool.worker(f"poison {LOW}", NEVER_HANGS).wait()
        if order == "posted again" and not killed:  # JetStream's count of deliveries starts anew
            front.wait_for_orders(held=0, waiting=1)
            pool.server.kill()
            pool.server.wipe()
            pool.server.start()
    spared = pool.worker(f"poison {LOW}", NEVER_HANGS)
    message = failure(outcome(call))
    assert "this job killed 3 workers" in message
    assert [worker for worker in pool.workers if worker.name not in message] == [spared]
    assert spared.begun() == []
    assert_completed(outcome(start(front)))
    pool.wait_until_tidy()


def test_a_winning_post_that_three_workers_fell_silent_with_goes_to_no_fourth(pool):
    front = pool.front()
    call = None
    for _ in range(3):
        (worker,) = pool.start_workers(front, 1, f"hold {CRITICAL}")
        call = call or start(front, WINNING)
        worker.wait_until_begun()
        worker.kill()
    wait_until(lambda: all(w["silent_secs"] > 2 for w in front.workers().values()))
    wait_until(lambda: front.log.count("is posted again") >= 3)
    (spared,) = pool.start_workers(front, 1)
    assert_completed(outcome(start(front, POST)))
    assert spared.begun() == [(1, HIGH)]
    call.cancel()
    pool.wait_until_tidy()


@pytest.mark.parametrize(
    ("act", "fault"), [("lie", "it gave an invalid proof"), ("misjudge", "failed a sound request")]
)
def test_a_faulty_worker_is_named_and_its_work_goes_to_another(pool, act, fault):
    front = pool.front()
    (faulty,) = pool.start_workers(front, 1, "hold 4")
    call = start(front, POST)
    faulty.wait_until_begun()
    (sound,) = pool.start_workers(front, 1)
    faulty.act(act)
    assert_valid(pool, outcome(call), POST)
    assert_completed(outcome(start(front, POST)))
    assert (len(faulty.begun()), len(sound.begun())) == (1, 2)
    shown = front.workers()
    assert (shown[faulty.name]["state"], shown[sound.name]["faults"]) == ("shunned", 0)
    for place in (shown[faulty.name]["last_fault"], front.log, incidents(front)):
        assert fault in place
    assert "worker worker-0, with job" in incidents(front)
    assert front.metrics()['czk_worker_faults_total{worker="worker-0"}'] == 1
    assert front.metrics()["czk_pool_invalid_proofs_total"] == (act == "lie")


def test_a_fault_repeats_only_its_own_item(pool):
    front = pool.front()
    faulty, sound = workers = pool.start_workers(front, 2, HOLD)
    call = start(front, SECTOR)
    for worker in workers:
        worker.wait_until_begun()
    sound.act("prove")
    faulty.act("lie")
    assert_valid(pool, outcome(call), SECTOR)
    assert (faulty.begun(), sound.begun()) == ([(2, NORMAL)], [(2, NORMAL)] * 2)
    pool.wait_until_tidy()


def test_with_only_a_faulty_worker_the_job_fails(pool):
    front = pool.front()
    (faulty,) = pool.start_workers(front, 1, "lie")
    assert "worker-0: it gave an invalid proof" in failure(outcome(start(front)))
    assert len(faulty.begun()) == 3


def test_a_worker_that_is_stopped_finishes_its_order_or_hands_it_back(pool):
    front = pool.front()
    workers = [pool.worker(HOLD, {"daemon.drain_timeout": "1h"}) for _ in range(2)]
    front.wait_for_workers(*workers)
    call = start(front)
    first = first_to_begin(workers)
    (second,) = set(workers) - {first}
    assert second.stop() == 0
    first.process.terminate()
    wait_until(lambda: front.workers()[first.name]["state"] == "draining")
    first.process.terminate()
    assert first.wait() == 0
    front.wait_for_orders(held=0, waiting=1)
    wait_until(lambda: front.workers() == {})

    third = pool.worker(HOLD, {"daemon.drain_timeout": "1h"})
    third.wait_until_begun()
    third.process.terminate()
    third.wait_for_log("draining")
    third.act("prove")
    assert_valid(pool, outcome(call))
    assert third.wait() == 0
    assert front.metrics()["czk_pool_workers_lost_total"] == 0


def test_cancels_and_deadlines_reach_the_workers(pool):
    front = pool.front()
    (link,) = pool.proxies()
    worker = pool.worker(HOLD, via=[link])

    def wait_for_cancels(count):
        wait_until(lambda: worker.log.count("simulation: cancelled") == count, "a cancel")

    running = submit(front)
    worker.wait_until_begun()
    queued = submit(front)
    front.wait_for_orders(held=1, waiting=1)
    front.client.call("CancelProof", {"jobId": queued})
    pool.wait_for_items(1)
    assert front.client.call("CancelProof", {"jobId": running}).was_running
    assert status_name(front.client.wait(running)) == "CANCELLED"
    wait_for_cancels(1)
    pool.wait_until_tidy(results=2)
    assert len(worker.begun()) == 1

    # A client leaves while the worker cannot hear of it.
    call = start(front)
    worker.wait_until_begun(2)
    link.cut()
    call.cancel()
    pool.wait_until_tidy(results=2)
    link.heal()
    wait_for_cancels(2)

    # A deadline passes when no front can say so. It must not pass before the link is cut.
    for seconds in (2, 8, 32, 128):
        count = len(worker.begun())
        call = start(front, timeout=seconds)
        wait_until(lambda call=call, count=count: len(worker.begun()) > count or call.done())
        link.cut()
        if not call.done():
            break
        link.heal()
    worker.wait_for_log("its deadline has passed")


def test_a_worker_skips_what_it_cannot_read(pool):
    front = pool.front()
    (worker,) = pool.start_workers(front, 1)
    assert_completed(outcome(start(front)))
    later_version = varint(1 << 3) + varint(2) + bytes_field(99, b"news")
    with BareClient(pool.server, "czk-front") as newer:
        for queue, message in [("v1", later_version), ("v1", b"\xff"), ("v2", later_version)]:
            assert newer.publish(f"czk.order.{queue}-porep-2k-2.newer.{1:016x}", message) == b""
        pool.wait_for_items(3)
        assert_valid(pool, outcome(start(front)))
        assert "skipped: the WorkItem has version 2, and this czk reads version 1" in worker.log
        assert "skipped: the WorkItem is malformed" in worker.log
        newer.publish("czk.bell.newer", later_version)
    wait_until(lambda: front.workers()[worker.name]["skipped"] >= 3)
    # They stay for a worker that can read them.
    wait_until(lambda: pool.server.messages() == {"CZK_ORDERS": 3})
    assert len(worker.begun()) == 2
