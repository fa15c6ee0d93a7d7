"""A pool keeps one daemon's promises: no PoSt and no exit waits without a bound, trouble shows, and
the right thing is blamed."""

import os
import shutil
import signal

import pytest
from damage import PLAIN_CZK
from faulty_disk import FaultyDisk, needs_fuse
from harness import dev_keys, wait_until
from pool import CRITICAL, HIGH, NORMAL, SIMULATED, request_of, write_keys
from pool_jobs import (
    HOLD,
    POST,
    SEAL,
    WINNING,
    assert_completed,
    assert_valid,
    failure,
    outcome,
    start,
    submit,
    wait_for_failure,
    wait_for_proof,
    wait_when_restored,
)

PATIENT = {"cluster.wait_timeout": "1h"}
HASTY = {"cluster.wait_timeout": "1s"}
AS_A_USER = PLAIN_CZK[:-1]


def key_file(folder, suffix):
    (file,) = folder.glob(f"*proof-of-spacetime*{suffix}")
    return file


@pytest.fixture
def post_keys(tmp_path):
    return write_keys(tmp_path / "post", POST)


def test_a_post_that_the_pool_cannot_prove_fails_while_a_seal_waits(pool):
    front = pool.front(PATIENT)
    front.wait_for_trouble("the pool has no worker")
    seal = start(front)
    for post in [start(front, POST), start(front, WINNING)]:
        message = failure(outcome(post))
        assert message == "the pool could not prove this for 20 s: the pool has no worker"
    assert not seal.done()
    pool.worker()
    assert_valid(pool, outcome(seal))
    wait_until(lambda: front.client.health() == "SERVING")


def test_a_front_that_has_lost_its_proving_key_blames_the_pool(pool, post_keys):
    front = pool.front(keys=post_keys, program=SIMULATED)
    front.wait_for_trouble("the pool has no worker")
    key_file(post_keys, ".params").unlink()
    message = failure(outcome(start(front, POST)))
    assert "the pool has no worker" in message
    assert "is missing" not in message


def test_a_link_that_falls_silent_shows_and_is_blamed(quick_pool):
    (link,) = quick_pool.proxies()
    front = quick_pool.front(HASTY, via=[link])
    quick_pool.start_workers(front, 1)
    link.mute()
    front.wait_for_trouble("cannot reach the pool")
    assert front.metrics()["czk_pool_connected"] == 0
    assert "cannot reach the pool" in failure(outcome(start(front, POST)))
    link.heal()
    wait_until(lambda: front.client.health() == "SERVING")


def pool_without_pulls(make_pool, *streams):
    pool = make_pool(lease=1)
    accounts = pool.server.folder / "accounts.conf"
    for stream in streams:
        accounts.write_text(accounts.read_text().replace(f"NEXT.{stream}.*", "NEXT.NONE.*"))
    return pool.start_servers()


def test_a_post_that_no_worker_pulls_is_posted_in_the_other_store(make_pool):
    pool = pool_without_pulls(make_pool, "CZK_POSTS")
    front = pool.front()
    pool.start_workers(front, 1)
    assert_valid(pool, outcome(start(front, POST)), POST)


def test_a_post_fails_if_workers_offer_to_prove_it_and_cannot_get_it(make_pool):
    pool = pool_without_pulls(make_pool, "CZK_POSTS", "CZK_ORDERS")
    front = pool.front({"cluster.wait_timeout": "5s"})  # in which it tries both stores
    pool.start_workers(front, 1)
    wait_for_failure(front, "workers have room for it, and none gets it", POST)


@pytest.mark.parametrize("mishap", [signal.SIGKILL, signal.SIGSTOP])
def test_a_silent_worker_loses_a_winning_post_before_its_lease_ends(pool, mishap):
    front = pool.front()
    (first,) = pool.start_workers(front, 1, f"hold {CRITICAL}")
    call = start(front, WINNING)
    first.wait_until_begun()
    pool.start_workers(front, 1)
    os.killpg(first.process.pid, mishap)
    assert_valid(pool, outcome(call), WINNING)
    first.kill()


def test_a_post_that_stands_still_goes_to_another_worker_too(quick_pool):
    front = quick_pool.front()
    first = quick_pool.worker("hang", {"gpus.cpu_fallback": False, "gpus.hang_timeout": "1h"})
    front.wait_for_workers(first)
    call = start(front, POST)
    first.wait_until_begun()
    quick_pool.worker()
    assert_valid(quick_pool, outcome(call), POST)
    first.act("prove")


def test_a_draining_worker_takes_a_post_and_no_seal(pool):
    front = pool.front()
    worker = pool.worker(HOLD, {"daemon.drain_timeout": "1h"})
    running = start(front)
    worker.wait_until_begun()
    worker.process.terminate()
    wait_until(lambda: front.workers()[worker.name]["state"] == "draining")
    waiting = start(front)
    assert_valid(pool, outcome(start(front, POST)), POST)
    worker.act("prove")
    assert_completed(outcome(running))
    assert worker.wait() == 0
    assert worker.begun() == [(1, NORMAL), (1, HIGH)]
    assert not waiting.done()


def test_a_server_that_does_not_answer_holds_up_no_exit(pool):
    (link,) = pool.proxies()
    front = pool.front(via=[link])
    worker = pool.worker(HOLD, via=[link])
    front.wait_for_workers(worker)
    submit(front)
    worker.wait_until_begun()
    link.mute()
    calls = [start(front), start(front, POST)]
    front.wait_for_jobs(1 + len(calls))
    dialling = [pool.front(via=[link], name="late"), pool.worker(via=[link])]
    dialling[1].wait_for_log("memory budget")
    for member in (front, worker, *dialling):
        assert member.stop() == 0


def test_a_password_that_cannot_be_read_holds_up_neither_a_post_nor_the_exit(pool, tmp_path):
    os.mkfifo(tmp_path / "password")
    config = {"cluster.password_file": str(tmp_path / "password")}
    front = pool.front(config, keys=pool.keys, program=SIMULATED)
    assert_valid(pool, outcome(start(front, POST)), POST)
    front.wait_for_trouble("it has not answered yet")
    assert front.stop() == 0


def test_a_worker_takes_a_key_once_it_may_read_it(quick_pool, post_keys):
    front = quick_pool.front(HASTY)
    key_file(post_keys, ".params").chmod(0)
    worker = quick_pool.worker(keys=post_keys, prefix=AS_A_USER)
    front.wait_for_trouble("Permission denied")  # before any PoSt has come
    wait_for_failure(front, f"no worker takes {POST}: {worker.name}", POST)
    wait_for_failure(front, "Permission denied", POST)
    key_file(post_keys, ".params").chmod(0o644)
    front.wait_for_workers(worker)
    wait_for_proof(quick_pool, front, POST)


def test_a_front_takes_the_right_vk_in_place_of_a_wrong_one(quick_pool, post_keys, tmp_path):
    own = tmp_path / "own"
    own.mkdir()
    shutil.copy(key_file(dev_keys(POST), ".vk"), own)
    front = quick_pool.front(HASTY, keys=own)
    worker = quick_pool.worker(keys=post_keys)
    words = f"no worker takes {POST}: the .vk of {worker.name} is not this front's"
    front.wait_for_trouble(words)
    wait_for_failure(front, words, POST)
    shutil.copy(key_file(post_keys, ".vk"), own)
    front.wait_for_workers(worker)
    wait_for_proof(quick_pool, front, POST)

    # One that goes bad shows, and the one that is loaded still serves.
    key_file(own, ".vk").write_bytes(b"")
    front.wait_for_trouble("it is empty")
    wait_for_proof(quick_pool, front, POST)


@needs_fuse
def test_a_key_folder_that_hangs_shows_and_costs_no_post_nor_the_exit(quick_pool, post_keys):
    # Only one key, so that none is still being read when the folder hangs.
    for file in quick_pool.verifying_keys.iterdir():
        if not (post_keys / file.name).exists():
            file.unlink()
    with FaultyDisk(post_keys) as disk:
        worker = quick_pool.worker(keys=disk.folder, prefix=disk.enter)
        with FaultyDisk(quick_pool.verifying_keys) as own:
            front = quick_pool.front(keys=own.folder, prefix=own.enter)
            assert_completed(outcome(start(front, POST)))
            disk.hang()
            own.hang()
            front.wait_for_trouble("it does not answer")
            worker.wait_for_log("is not taken: .* it does not answer")
            assert_valid(quick_pool, outcome(start(front, POST)), POST)
            assert front.stop() == 0
            assert worker.stop() == 0


@needs_fuse
def test_a_seal_waits_for_a_workers_disk_to_come_back(make_pool, tmp_path):
    pool = make_pool(lease=3).start_servers()
    front = pool.front()
    with FaultyDisk(write_keys(tmp_path, SEAL)) as disk:
        worker = pool.worker(keys=disk.folder, prefix=disk.enter)
        worker.offers = 1
        front.wait_for_workers(worker)
        disk.failing = True
        call = start(front)
        front.wait_for_trouble("Input/output error")
        assert f"no worker takes {SEAL}: {worker.name}" in front.trouble()
        disk.failing = False
        assert_valid(pool, outcome(call))
        assert worker.stop() == 0


def test_a_worker_proves_on_its_cpu_while_its_gpu_is_stopped(pool):
    front = pool.front()
    worker = pool.worker(config={"gpus.hang_timeout": "1h"})
    front.wait_for_workers(worker)
    worker.process.send_signal(signal.SIGHUP)
    os.kill(int(worker.wait_for_log(r"GPU 0 is ready.* (\d+)\n")[1]), signal.SIGSTOP)
    assert_valid(pool, outcome(start(front, WINNING)), WINNING)
    worker.resume_gpus()


def test_a_front_with_the_key_proves_a_post_that_the_pool_does_not(pool):
    front = pool.front({"gpus.hang_timeout": "1h"}, keys=pool.keys, program=SIMULATED)
    pool.start_workers(front, 1)
    pool.server.kill()
    with front.gpus_paused():
        assert_valid(pool, outcome(start(front, WINNING)), WINNING)


def test_a_front_without_a_gpu_proves_on_its_cpu_what_no_worker_takes(pool):
    front = pool.front(keys=pool.keys, program=SIMULATED, backend="auto")
    assert_valid(pool, outcome(start(front, WINNING)), WINNING)


def test_waiting_jobs_have_no_threads_also_when_they_are_cancelled(pool):
    count = 300
    front = pool.front({"scheduler.max_queue": count})
    pool.start_workers(front, 1, f"hold {HIGH}")
    request = front.client.pack("SubmitProof", request_of(POST, requestId="same")["submit"])
    for _ in range(count):
        front.client.call("SubmitProof", request)
    front.wait_for_orders(held=1, waiting=count - 1)
    most = front.threads()
    cancelling = front.client.start("CancelProof", {"jobId": "same"})
    while not cancelling.done() or front.metrics()["czk_pool_orders_waiting"]:
        most = max(most, front.threads())
    assert cancelling.result().jobs_cancelled == count
    assert most < 50 + len(os.sched_getaffinity(0))
    pool.wait_until_tidy(results=count)


def test_waiting_jobs_get_no_threads_when_they_fail_together(pool):
    count = 300
    front = pool.front(HASTY | {"scheduler.max_queue": count})
    (worker,) = pool.start_workers(front, 1, HOLD)
    request = front.client.pack("SubmitProof", request_of(SEAL)["submit"])
    jobs = [front.client.call("SubmitProof", request).job_id for _ in range(count)]
    front.wait_for_orders(held=1, waiting=count - 1)
    most = front.threads()
    assert worker.stop() == 0
    last = front.client.start("AwaitProof", {"jobId": jobs[-1]})
    while not last.done():
        most = max(most, front.threads())
    assert "the pool has no worker" in failure(last.result())
    assert most < 50 + len(os.sched_getaffinity(0)), most


def test_a_front_without_a_vk_says_so_and_takes_it_when_it_comes(pool, tmp_path):
    front = pool.front(keys=tmp_path)
    pool.start_workers(front, 1)
    assert "is missing" in failure(outcome(start(front)))
    shutil.copytree(pool.verifying_keys, tmp_path, dirs_exist_ok=True)
    assert_valid(pool, outcome(start(front)))


def test_a_second_front_of_one_name_deletes_nothing_of_the_first(pool):
    first = pool.front()
    (worker,) = pool.start_workers(first, 1, HOLD)
    calls = [start(first) for _ in range(3)]
    worker.wait_until_begun()
    pool.wait_for_items(3)
    second = pool.front()
    second.wait_for_trouble("another front has the name front")
    saved = submit(first)
    assert_completed(outcome(start(second, POST)))  # after which it sweeps the streams
    wait_until(lambda: "CZK_POSTS" not in pool.server.messages())
    assert pool.server.messages().get("CZK_ORDERS") == 4
    worker.act("prove")
    for call in calls:
        assert_completed(outcome(call))
    assert "goes back to the queue" not in first.log
    assert_completed(first.client.wait(saved))


def test_a_second_front_of_one_name_keeps_a_job_that_the_first_saved_and_left(quick_pool):
    pool = quick_pool
    first = pool.front()
    (worker,) = pool.start_workers(first, 1, HOLD)
    second = pool.front()
    wait_when_restored(second, "none")
    late = submit(first)
    worker.wait_until_begun()
    first.kill()
    pool.wait_for_items(0)
    assert second.stop() == 0
    worker.act("prove")
    assert_valid(pool, wait_when_restored(pool.front(), late).result())


def test_a_short_lease_leaves_with_its_front(quick_pool):
    pool = quick_pool
    front = pool.front()
    (worker,) = pool.start_workers(front, 1)

    def lease_of_the_queue():
        (queue,) = pool.server.streams()["CZK_ORDERS"]["consumer_detail"]
        return queue["config"]["ack_wait"] / 1e9

    assert_completed(outcome(start(front)))
    hasty = pool.front({"cluster.lease": "500ms"}, name="hasty")
    wait_until(lambda: outcome(start(hasty)).proof and lease_of_the_queue() == 0.5)
    worker.wait_for_log("follow a lease of 0.5 s")
    assert hasty.stop() == 0
    worker.wait_for_log("follow a lease of 1 s")
    wait_until(lambda: outcome(start(front)).proof and lease_of_the_queue() == 1)
