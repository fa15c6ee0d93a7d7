"""Who proves what, while nothing goes wrong."""

import json
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import (
    BACKENDS,
    CZK,
    KEYS,
    Daemon,
    dev_keys,
    load_request,
    unsound_request,
    verifies,
    wait_until,
    was_found_unsound,
)
from jobs import needs_keys_on_disk
from nats_tools import BareClient
from pool import CRITICAL, HIGH, LOW, NORMAL, SIMULATED, request_of, write_keys
from pool_jobs import (
    HOLD,
    POST,
    SEAL,
    SECTOR,
    WINNING,
    assert_completed,
    assert_valid,
    failure,
    outcome,
    start,
    submit,
    wait_for_failure,
)
from programs import czk


def listening_sockets(process):
    links = {str(file.readlink()) for file in Path(f"/proc/{process.pid}/fd").iterdir()}
    rows = {
        table: [line.split() for line in Path(f"/proc/net/{table}").read_text().splitlines()[1:]]
        for table in ("tcp", "tcp6", "unix")
        if Path(f"/proc/net/{table}").exists()
    }
    inodes = [row[6] for row in rows.pop("unix") if row[3] == "00010000"]
    inodes += [row[9] for table in rows.values() for row in table if row[3] == "0A"]
    return [inode for inode in inodes if f"socket:[{inode}]" in links]


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_real_worker_proves_and_only_dials_out(make_pool, backend):
    pool = make_pool(dev_keys(POST), lease=60).start_servers()
    front = pool.front()
    worker = pool.worker(program=CZK, backend=backend)
    front.wait_for_workers(worker)
    request = load_request(POST)
    result = front.client.prove(request)
    assert_completed(result)
    assert verifies(request, result.proof, pool.keys)
    assert result.gpu_compute_ms > 0
    assert sum(stage.microseconds for stage in result.stages) <= result.total_ms * 1000
    assert listening_sockets(worker.process) == []
    assert listening_sockets(front.process) != []

    # Its GPU objects to bad data, and the front then finds whose fault that is.
    assert was_found_unsound(front.client.prove(unsound_request()))
    assert front.workers()[worker.name]["faults"] == 0


@pytest.mark.skipif("cuda" not in BACKENDS, reason="takes minutes without a GPU")
def test_real_gpus_share_one_proof(make_pool):
    pool = make_pool(dev_keys(SECTOR)).start_servers()
    front = pool.front()
    workers = [pool.worker(program=CZK, backend="cuda") for _ in range(2)]
    front.wait_for_workers(*workers)
    assert_valid(pool, outcome(start(front, SECTOR)), SECTOR)
    wait_until(lambda: [w["partitions_proved"] for w in front.workers().values()] == [2, 2])


def test_the_release_has_no_simulation():
    assert b"CZK_SIMULATION" in SIMULATED.read_bytes()
    assert b"CZK_SIMULATION" not in CZK.read_bytes()


def test_a_single_machine_has_no_pool():
    with Daemon(dev_keys()) as daemon:
        assert daemon.status()["pool"] is None
        assert not daemon.client.call("GetStatus").HasField("pool")
        assert not [name for name in daemon.metrics() if name.startswith("czk_pool")]


def test_a_32_gib_request_fits_the_default_message_size(make_pool, tmp_path):
    pool = make_pool(write_keys(tmp_path, "porep-32g"), lease=10).start_servers()
    front = pool.front()
    (worker,) = pool.start_workers(front, 1, HOLD)
    size = len(front.client.pack("Prove", request_of("porep-32g")))
    with BareClient(pool.server) as client:
        assert size > 50 * 10**6 > 40 * client.info["max_payload"]
    job = submit(front, "porep-32g")
    worker.wait_until_begun()
    assert pool.server.streams()["CZK_ADVICE"]["state"]["bytes"] < size / 4
    worker.act("prove")
    result = front.client.wait(job)
    assert_completed(result)
    assert len(result.proof) == 10 * 192


def test_partitions_spread_over_idle_workers_and_stay_together_under_load(pool):
    front = pool.front()
    workers = pool.start_workers(front, 2, HOLD)
    calls = [start(front, SECTOR)]
    front.wait_for_orders(held=2)
    wait_until(lambda: {w["state"] for w in front.workers().values()} == {"proving"})
    calls += [start(front, SECTOR) for _ in range(3)]
    front.wait_for_orders(held=2, waiting=3)
    for worker in workers:
        worker.wait_until_begun()
        assert worker.begun() == [(2, NORMAL)]
    for worker in workers:
        worker.act("prove")
    assert_valid(pool, outcome(calls[0]), SECTOR)
    for call in calls:
        assert_completed(outcome(call))
    assert [size for worker in workers for size, _ in worker.begun()[1:]] == [4, 4, 4]
    pool.wait_until_tidy()


def test_each_gpu_of_a_worker_takes_an_order_unless_it_is_kept_for_post(pool):
    front = pool.front()
    config = {"gpus.devices": [0, 1, 2], "gpus.post_device": 2}
    worker = pool.worker("hold 4", config, prefix=("env", "CZK_TEST_PATIENT=1"))
    front.wait_for_workers(worker)
    wait_until(lambda: front.workers()[worker.name]["cards"] == 3)
    calls = [start(front, SECTOR)]
    worker.wait_until_begun(2)
    calls += [start(front, SECTOR), *(start(front, POST) for _ in range(4))]
    front.wait_for_orders(held=5, waiting=2)
    wait_until(lambda: worker.begun().count((1, HIGH)) == 3)
    held = front.workers()[worker.name]["orders"]
    assert [item["partitions"] for item in held if item["circuit_id"] == SECTOR] == [2, 2]
    worker.act("prove")
    for call in calls:
        assert_completed(outcome(call))


def test_orders_go_by_priority_and_a_busy_worker_takes_a_post_at_once(pool):
    front = pool.front()
    priorities = [LOW, NORMAL, CRITICAL, LOW, HIGH]
    calls = [start(front, priority=priority) for priority in priorities]
    front.wait_for_orders(held=0, waiting=len(calls))
    pool.wait_for_items(len(calls))
    worker = pool.worker(f"hold {LOW}")
    worker.wait_until_begun(4)
    assert [priority for _, priority in worker.begun()] == [NORMAL, NORMAL, NORMAL, LOW]

    assert_valid(pool, outcome(start(front, POST)), POST)
    assert not calls[0].done()
    assert not calls[3].done()
    worker.act("prove")
    for call in calls:
        assert_completed(outcome(call))


def test_no_pull_is_left_waiting_when_workers_race_for_an_order(pool):
    """A worker takes no PoSt, and cannot stop, while it waits for an answer."""
    front = pool.front()
    pool.start_workers(front, 4)
    for _ in range(15):
        for call in [start(front) for _ in range(3)]:
            assert_completed(outcome(call))
        wait_until(lambda: pool.server.waiting_pulls() == 0, "every pull to be answered")


def test_a_far_worker_gets_an_order_that_comes_after_it_withdrew_its_pull(pool):
    front = pool.front()
    (link,) = pool.proxies()
    front.wait_for_workers(pool.worker(via=[link]))
    link.delay = 0.3
    assert_valid(pool, outcome(start(front)))
    link.delay = 0


def test_a_worker_prefers_the_key_that_it_has_loaded(pool):
    front = pool.front()
    (warm,) = pool.start_workers(front, 1, HOLD)
    calls = []
    for waiting, circuit in enumerate([SEAL, SECTOR, SEAL]):
        calls.append(start(front, circuit))
        front.wait_for_orders(held=1, waiting=waiting)
        pool.wait_for_items(len(calls))
    warm.act("prove")
    for call in calls:
        assert_completed(outcome(call))
    assert [partitions for partitions, _ in warm.begun()] == [1, 1, 4]


def test_a_worker_fetches_one_order_ahead_when_its_proof_should_be_ending(pool):
    front = pool.front()
    (worker,) = pool.start_workers(front, 1)
    assert_completed(outcome(start(front)))  # from which it learns how long a proof takes
    worker.act(HOLD)
    calls = [start(front) for _ in range(4)]
    front.wait_for_orders(held=2, waiting=2)
    assert_completed(outcome(start(front, POST)))
    front.wait_for_orders(held=2, waiting=2)
    worker.act("prove")
    for call in calls:
        assert_completed(outcome(call))


def test_a_backlog_for_the_loaded_key_starves_no_other_circuit(make_pool):
    pool = make_pool(lease=0.5).start_servers()
    front = pool.front()
    pool.start_workers(front, 1, "prove 0.3")
    backlog = [start(front) for _ in range(5)]
    outcome(backlog.pop(0))
    other = start(front, SECTOR)

    def keep_the_backlog():
        backlog.append(start(front))
        assert_completed(outcome(backlog.pop(0)))
        return other.done()

    wait_until(keep_the_backlog, "the other circuit's turn")
    assert_completed(outcome(other))


@needs_keys_on_disk
def test_a_worker_does_not_take_a_key_that_its_host_cannot_hold(pool):
    front = pool.front()
    with tempfile.TemporaryDirectory(dir=KEYS) as folder:
        keys = write_keys(write_keys(Path(folder), SEAL, size=1 << 30), POST)
        small = pool.worker(config={"memory.total_budget": "1GiB"}, keys=keys)
        small.wait_for_log("porep-2k is not taken: its key has 1.0 GiB")
        wait_until(lambda: front.workers().get(small.name, {}).get("takes") == [POST])


def test_a_worker_takes_only_what_it_has_the_key_and_the_memory_for(pool, tmp_path):
    front = pool.front({"cluster.wait_timeout": "1s"})
    keyless = pool.worker(keys=write_keys(tmp_path / "post", POST))
    large = write_keys(write_keys(tmp_path / "large", SEAL, size=3 << 30), POST)
    small = pool.worker(config={"gpus.memory_cap": "512MiB"}, keys=large)
    small.offers = 1
    foreign = pool.worker(keys=dev_keys(POST), config={"cluster.name": "foreign"})
    small.wait_for_log("porep-2k is not taken: it needs more than 1.0 GiB of a GPU")
    front.wait_for_workers(keyless, small)
    wait_for_failure(front, "no worker takes porep-2k")
    assert keyless.begun() == small.begun() == []

    # A key of another setup counts as none.
    wait_until(lambda: front.workers().get("foreign", {}).get("takes"))
    assert keyless.stop() == small.stop() == 0
    wait_for_failure(front, "the .vk of foreign is not this front's", POST)
    assert foreign.begun() == []
    pool.wait_until_tidy()


def test_a_worker_whose_gpu_is_too_small_says_so_once(pool):
    front = pool.front()
    (cramped,) = pool.start_workers(front, 1, "cramped")
    assert "worker-0: GPU 0 is too small: this needs 99 GiB" in failure(outcome(start(front)))
    wait_until(lambda: SEAL not in front.workers()[cramped.name]["takes"])
    assert front.workers()[cramped.name]["faults"] == 0
    pool.start_workers(front, 1)
    assert_completed(outcome(start(front)))
    assert len(cramped.begun()) == 1


def test_a_front_without_a_gpu_proves_on_its_cpu_the_post_that_no_worker_takes(make_pool, tmp_path):
    pool = make_pool()
    own = write_keys(tmp_path / "own", "winning-2k")
    front = pool.front(keys=own, program=SIMULATED, backend="auto")
    assert_completed(outcome(start(front, "winning-2k")))


def test_a_front_with_the_keys_proves_post_without_the_broker(make_pool, tmp_path):
    pool = make_pool()
    (link,) = pool.proxies()
    own = Path(shutil.copytree(pool.keys, tmp_path / "own"))
    front = pool.front(keys=own, program=SIMULATED, via=[link])
    assert "cannot reach the pool" in front.status()["degraded"]
    assert_valid(pool, outcome(start(front, POST)), POST)
    assert_completed(front.client.wait(submit(front, POST)))
    refused = front.client.start("SubmitProof", request_of(SEAL)["submit"])
    assert refused.code().name == "UNAVAILABLE"
    assert "cannot reach the pool" in refused.details()
    assert front.client.start("AwaitProof", {"jobId": "old"}).code().name == "UNAVAILABLE"

    pool.start_servers()
    (worker,) = pool.start_workers(front, 1)
    assert_completed(outcome(start(front, POST)))
    assert_completed(outcome(start(front, SEAL)))
    assert worker.begun() == [(1, NORMAL)]
    link.mute()
    assert_completed(front.client.wait(submit(front, POST)))
    link.heal()

    front.client.call("EvictSRS", {"circuitId": POST})
    for file in own.glob("*.params"):
        file.write_bytes(b"damaged")
    assert front.stop() == 0  # since it would go on with the key that it has loaded
    front = pool.front(keys=own, program=SIMULATED)
    assert_valid(pool, outcome(start(front, POST)), POST)
    assert worker.begun() == [(1, NORMAL), (1, HIGH)]


def test_status_and_metrics_show_the_whole_pool(pool):
    front = pool.front(backend="cpu" if "cuda" in BACKENDS else "auto")
    other = pool.front(name="other")
    wait_until(lambda: front.status()["degraded"] == "the pool has no worker")
    assert front.client.health() == "NOT_SERVING"
    assert "cuda" in BACKENDS or front.status()["gpu_workers"] == []
    (busy,) = pool.start_workers(other, 1, HOLD)
    call = start(other, SECTOR, requestId="theirs")
    busy.wait_until_begun()
    (idle,) = pool.start_workers(front, 1)
    assert_completed(outcome(start(front, POST, priority=NORMAL)))
    wait_until(lambda: [w["state"] for w in front.workers().values()] == ["proving", "idle"])
    wait_until(lambda: front.workers()[idle.name]["partitions_proved"])

    shown = front.workers()[busy.name]
    assert shown["orders"] == [
        {"job_id": "theirs", "front": "other", "circuit_id": SECTOR, "partitions": 4}
    ]
    assert (shown["cards"], shown["card_name"]) == (1, "SIMULATED")
    assert shown["takes"] == [SEAL, SECTOR, POST, WINNING]
    assert set(shown["loaded"]) - {WINNING} == {SECTOR}
    wait_until(lambda: [job["state"] for job in other.unfinished_jobs()] == ["proving"])
    expected = {
        "czk_pool_connected": 1,
        "czk_pool_orders_total": 1,
        "czk_pool_orders_held": 0,
        'czk_worker_up{worker="worker-0"}': 1,
        'czk_worker_orders{worker="worker-0"}': 1,
        'czk_worker_cards{worker="worker-1"}': 1,
        'czk_worker_partitions_total{worker="worker-1"}': 1,
    }
    assert expected.items() <= front.metrics().items()
    assert other.metrics()["czk_pool_orders_held"] == 1
    assert "worker-0: proving theirs; 1 x SIMULATED" in czk("status", "-a", front.address)
    assert len(json.loads(czk("status", "-a", front.address, "--json"))["pool"]["workers"]) == 2

    pool.front(name="front")
    wait_until(lambda: "another front has the name front" in (front.status()["degraded"] or ""))
    call.cancel()
