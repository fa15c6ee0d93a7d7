"""Servers and fronts that end, and come back."""

import pytest
from client import status_name
from harness import unsound_request, wait_until, was_found_unsound
from pool import NORMAL, SIMULATED, request_of
from pool_jobs import (
    HOLD,
    POST,
    SEAL,
    SECTOR,
    assert_completed,
    assert_valid,
    failure,
    outcome,
    start,
    start_held,
    submit,
    wait_when_restored,
)


@pytest.mark.parametrize("disk", ["kept", "lost"])
def test_every_job_survives_a_restart_of_the_server(quick_pool, disk):
    pool = quick_pool
    front = pool.front()
    worker, running = start_held(pool, front)
    queued, stored = start(front, SECTOR), submit(front)
    pool.wait_for_items(3)
    pool.server.kill()
    front.wait_for_trouble("cannot reach the pool")
    late = start(front)
    front.wait_for_jobs(4)
    worker.act("prove")
    worker.wait_for_log("proved porep-2k")
    if disk == "lost":
        pool.server.wipe()
    pool.server.start()
    assert_valid(pool, outcome(queued), SECTOR)
    for result in (outcome(running), outcome(late), front.client.wait(stored)):
        assert_completed(result)
    pool.wait_until_tidy(results=1)


def test_a_lost_order_is_posted_again_though_no_worker_is_idle(quick_pool):
    pool = quick_pool
    front = pool.front()
    worker, running = start_held(pool, front)
    queued = start(front, requestId="queued")
    pool.wait_for_items(2)
    pool.server.kill()
    pool.server.wipe()
    pool.server.start()
    front.wait_for_log("job queued goes back to the queue: JetStream has lost its work item")
    wait_until(lambda: pool.server.messages().get("CZK_ORDERS"))
    worker.act("prove")
    assert_valid(pool, outcome(queued))
    assert_valid(pool, outcome(running))


def test_a_job_fails_with_the_cause_when_the_server_stays_away(quick_pool):
    front = quick_pool.front({"cluster.wait_timeout": "1s"})
    quick_pool.start_workers(front, 1)
    quick_pool.server.kill()
    front.wait_for_trouble("cannot reach the pool")
    message = failure(outcome(start(front)))
    assert "cluster.wait_timeout" in message
    assert "cannot reach the pool" in message
    refused = front.client.start("SubmitProof", request_of(SEAL)["submit"])
    assert refused.code().name == "UNAVAILABLE"
    assert "could not be saved in the pool" in refused.details()
    front.wait_for_jobs(0)


@pytest.mark.parametrize("ending", ["kill", "stop"])
def test_submitted_jobs_survive_a_restart_of_the_front(pool, ending):
    front = pool.front()
    (worker,) = pool.start_workers(front, 1, "misjudge")
    failed = front.client.submit(unsound_request(requestId="failed"))
    assert was_found_unsound(front.client.wait(failed))
    worker.act("prove")
    done = submit(front, requestId="twin")
    proof = front.client.wait(done).proof
    pool.wait_until_tidy(results=2)

    worker.act(HOLD)
    running = submit(front, SECTOR, requestId="twin")
    worker.wait_until_begun(3)
    queued = submit(front, requestId="queued")
    unsaved = start(front, requestId="unsaved", priority=1)
    pool.wait_for_items(3)
    front.kill() if ending == "kill" else front.stop()
    assert unsaved.code().name in ("UNAVAILABLE", "CANCELLED")

    # One is finished while there is no front, and the other is then taken but not finished.
    worker.act("prove")
    worker.wait_for_log("job twin#.*: proved")
    worker.act(HOLD)
    front = pool.front()
    assert wait_when_restored(front, done).result().proof == proof != b""
    assert was_found_unsound(wait_when_restored(front, failed).result())
    assert_valid(pool, wait_when_restored(front, running).result(), SECTOR)
    worker.act("prove")
    assert_valid(pool, wait_when_restored(front, queued).result())
    assert wait_when_restored(front, "unsaved").code().name == "NOT_FOUND"
    assert [begun for begun in worker.begun()[2:] if begun[1] == NORMAL] == [(4, 2), (1, 2)]
    assert submit(front, requestId="twin") not in (done, running)
    pool.wait_until_tidy(results=5)


def test_a_restarted_front_proves_no_partition_again(pool):
    front = pool.front()
    before, meanwhile, after, idle = workers = pool.start_workers(front, 4, HOLD)
    job = submit(front, SECTOR)
    for worker in workers:
        worker.wait_until_begun()
    before.act("prove")
    idle.act("prove")
    wait_until(lambda: front.unfinished_jobs()[0]["partitions_done"] == 2)
    front.kill()
    meanwhile.act("prove")
    meanwhile.wait_for_log("proved snap-8m")
    front = pool.front()
    front.wait_for_orders(held=1)
    after.act("prove")
    assert_valid(pool, wait_when_restored(front, job).result(), SECTOR)
    assert [worker.begun() for worker in workers] == [[(1, NORMAL)]] * 4
    assert front.metrics()["czk_pool_orders_total"] == 0
    pool.wait_until_tidy(results=1)


def test_a_restarted_front_repeats_only_the_items_that_failed(pool):
    front = pool.front()
    workers = pool.start_workers(front, 4, HOLD)
    job = submit(front, SECTOR)
    for worker in workers:
        worker.wait_until_begun()
    front.kill()
    for worker, act in zip(workers, ["lie", "lie", "prove", "prove"], strict=True):
        worker.act(act)
        worker.wait_for_log("proved snap-8m")
        worker.act("prove")
    assert_valid(pool, wait_when_restored(pool.front(), job).result(), SECTOR)
    assert sum(partitions for worker in workers for partitions, _ in worker.begun()) == 4 + 2
    pool.wait_until_tidy(results=1)


def test_a_restarted_front_finds_an_item_that_was_posted_again(pool):
    front = pool.front()
    (faulty,) = pool.start_workers(front, 1, HOLD)
    job = submit(front)
    faulty.wait_until_begun()
    (sound,) = pool.start_workers(front, 1, HOLD)
    faulty.act("lie")
    sound.wait_until_begun()
    wait_until(
        lambda: [pool.server.messages().get(s) for s in ("CZK_ORDERS", "CZK_REPORTS")] == [1, 1]
    )
    front.kill()
    sound.act("prove")
    sound.wait_for_log("proved porep-2k")
    front = pool.front()
    assert_valid(pool, wait_when_restored(front, job).result())
    assert front.metrics()["czk_pool_orders_total"] == 0


def test_a_new_front_withdraws_the_calls_of_the_old_and_keeps_few_results(quick_pool):
    front = quick_pool.front({"scheduler.max_results": 2})
    (worker,) = quick_pool.start_workers(front, 1)
    jobs = []
    for _ in range(4):
        jobs.append(submit(front))
        assert_completed(front.client.wait(jobs[-1]))
    quick_pool.wait_until_tidy(results=2)
    worker.act(HOLD)
    call = start(front)
    worker.wait_until_begun(5)
    front.kill()
    assert call.code().name == "UNAVAILABLE"

    front = quick_pool.front()
    worker.wait_for_log("simulation: cancelled")
    assert wait_when_restored(front, jobs[0]).code().name == "NOT_FOUND"
    assert status_name(wait_when_restored(front, jobs[3]).result()) == "COMPLETED"
    quick_pool.wait_until_tidy(results=2)


def test_a_post_that_comes_before_the_old_jobs_are_read_takes_no_old_id(pool):
    front = pool.front()
    pool.start_workers(front, 1)
    old = submit(front, requestId="twin")
    assert_completed(front.client.wait(old))
    pool.wait_until_tidy(results=1)
    front.stop()

    (link,) = pool.proxies()
    link.cut()
    front = pool.front(keys=pool.keys, program=SIMULATED, via=[link])
    new = submit(front, POST, requestId="twin")
    assert new != old
    link.heal()
    assert_valid(pool, wait_when_restored(front, old).result())
    assert_valid(pool, front.client.wait(new), POST)


def test_an_id_that_was_given_twice_stays_with_the_later_job(pool):
    # Neither of two fronts with one name clears away the other's jobs, so both entries stay.
    first, second = pool.front(), pool.front()
    for front in (first, second):
        front.wait_for_trouble("another front")
    worker = pool.worker()
    assert_completed(first.client.wait(submit(first, requestId="twin")))
    wait_until(lambda: pool.server.messages().get("CZK_ENTRIES") == 2)  # its id, then its result
    worker.act(HOLD)
    assert submit(second, SECTOR, requestId="twin") == "twin"
    worker.wait_until_begun(2)
    first.kill()
    second.kill()

    front = pool.front()
    worker.act("prove")
    assert_valid(pool, wait_when_restored(front, "twin").result(), SECTOR)
