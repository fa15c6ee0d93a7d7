"""Which faults mark a sector, and which do not."""

import http.client
import socket
from types import SimpleNamespace

import pytest
from client import PATIENCE
from harness import wait_until
from lotus_rig import (
    MINER_ID,
    OWN_PROVER,
    POSTS,
    RANDOMNESS,
    b64,
    make_store,
    network_accepts,
    proof_of,
    rpc_body,
    window_request,
    winning_request,
)


def skipped(answer):
    assert all(sector["Miner"] == MINER_ID for sector in answer["Skipped"] or [])
    return sorted(sector["Number"] for sector in answer["Skipped"] or [])


def empty_sectors(store, numbers):
    """Enough for the index, and for a partition of 32 GiB sectors, which has room for many."""
    (store / "sealed").mkdir(exist_ok=True)
    for number in numbers:
        (store / "sealed" / f"s-t0{MINER_ID}-{number}").touch()
    infos = ({"Number": number, "CommR": b64(bytes(32))} for number in numbers)
    return [SimpleNamespace(number=info["Number"], info=info.copy) for info in infos]


def test_each_kind_of_bad_sector_is_skipped(rig, storage):
    miner, worker = rig.start(*POSTS)
    good, remote = storage.good[0], storage.remote
    miner.inject("reset", remote)  # its host is down, and the miner is not
    rig.act("misjudge")
    for bad in (remote, storage.missing, storage.truncated, storage.damaged):
        assert skipped(miner.window_post([good, bad])) == [bad.number]
    assert worker.metrics()['skipped_sectors_total{reason="unreadable"}'] == 3
    assert worker.metrics()['skipped_sectors_total{reason="damaged"}'] == 1
    for bad, cause in ((storage.missing, "no place for it"), (storage.damaged, "bad sector")):
        assert cause in miner.winning_post(bad)["Error"]
    assert worker.metrics()['role_serving{role="window"}'] == 1
    assert worker.metrics()['role_serving{role="winning"}'] == 1


def test_a_second_copy_and_a_second_try_save_a_sector(rig, storage):
    spare = make_store(rig.folder / "spare")
    lost = storage.truncated
    type(lost)(spare, lost.number)
    rig.stores = [*rig.stores, spare]
    miner, _ = rig.start("--window-post")
    sectors = [*storage.good, lost]
    miner.inject("reset once", *storage.good)
    # Challenges of this older type depend on a sector's partition and place.
    proof = proof_of(miner.window_post(sectors, proof_type=5))
    assert network_accepts(window_request(sectors, 5), proof, rig.keys)


def test_a_full_partition_of_32_gib_sectors_is_within_the_limits(rig):
    sectors = empty_sectors(make_store(rig.folder / "unknown"), range(1000, 1000 + 2349))
    miner, _ = rig.start("--window-post")
    assert skipped(miner.window_post(sectors, proof_type=13)) == list(range(1000, 1000 + 2349))


def test_a_hung_disk_is_not_asked_for_every_sector(rig):
    store = make_store(rig.folder / "hung")
    sectors = empty_sectors(store, range(100, 400))
    rig.stores = [store]
    miner, worker = rig.start("--window-post", "--read-timeout", "3s", "--window-reads", "8")
    miner.inject("hang", *sectors)
    assert skipped(miner.window_post(sectors, proof_type=13)) == list(range(100, 400))
    assert miner.reads()["Begun"] < 8 + 3 * 8
    assert worker.metrics()['skipped_sectors_total{reason="slow"}'] == 300


def test_sound_sectors_behind_hung_ones_are_still_read(rig):
    """Every slot's read hangs at first, as when one disk of a storage path has failed."""
    store = make_store(rig.folder / "mixed")
    hung = empty_sectors(store, range(100, 110))
    sound = empty_sectors(store, range(110, 114))
    rig.stores = [store]
    miner, _ = rig.start("--window-post", "--read-timeout", "3s", "--window-reads", "10")
    miner.inject("hang", *hung)
    miner.window_post(hung + sound, proof_type=13)
    wait_until(lambda: miner.reads()["Begun"] == 14, "a read of every sector")


def test_winning_post_passes_window_posts_reads_which_end_with_their_call(rig, storage):
    miner, worker = rig.start(*POSTS, "--window-reads", "2", "--read-timeout", "30m")
    stuck = [*storage.good, storage.updated]
    miner.inject("hang", *stuck)
    call = http.client.HTTPConnection(miner.address)
    infos = [sector.info() for sector in stuck]
    call.request("POST", "/test", rpc_body("Test.WindowPoSt", 10, infos, b64(RANDOMNESS)))
    wait_until(lambda: miner.reads()["Hanging"] == 2)
    proof = proof_of(miner.winning_post(storage.remote))
    assert network_accepts(winning_request(storage.remote), proof, rig.keys)
    assert miner.reads() == {"Begun": 3, "Hanging": 2}
    call.close()
    wait_until(lambda: miner.reads()["Hanging"] == 0)
    wait_until(lambda: worker.metrics()['calls_total{kind="wpost",outcome="cancelled"}'] == 2)
    assert worker.metrics()['role_serving{role="window"}'] == 1


@pytest.mark.parametrize(
    ("fault", "on_host", "cause"),
    [
        ("index", False, "the index is out of order"),
        ("outage", False, "cannot reach the miner's storage"),
        ("reset", True, "no storage host can be reached"),
    ],
)
def test_a_fault_of_the_network_marks_no_sector(rig, storage, fault, on_host, cause):
    """The role is withdrawn, so that the miner's next try is with its own prover."""
    miner, _ = rig.start("--window-post")
    sectors = [storage.remote] if on_host else storage.good[:2]
    miner.inject(fault, sectors[-1])
    answer = miner.window_post(sectors)
    assert cause in answer["Error"]
    assert skipped(answer) == []
    miner.wait_for_roles("seal")
    assert OWN_PROVER in miner.window_post(storage.good[:1], by_worker=False)["Error"]


def test_no_post_role_is_taken_without_a_way_to_the_miners_storage(rig):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        rig.start_daemon()
        rig.start_miner("--remote", f"127.0.0.1:{closed.getsockname()[1]}")
        rig.start_worker(*POSTS)
        for role in ("window", "winning"):
            rig.worker.wait_for_log(f"{role}: not serving: .*RemoteListenAddress")
        rig.miner.wait_for_roles("seal")


def test_a_post_outlives_a_restart_of_the_daemon(rig, storage):
    miner, _ = rig.start("--window-post")
    rig.act("hold 4")
    answer = miner.background.submit(miner.window_post, storage.good[:2])
    rig.daemon.wait_for_jobs(1)
    rig.kill_daemon()
    rig.act("prove")
    rig.start_daemon()
    assert network_accepts(
        window_request(storage.good[:2]), proof_of(answer.result(PATIENCE)), rig.keys
    )


def test_without_a_daemon_lotus_turns_to_another_worker(rig, storage):
    """It does so only if the connection breaks."""
    miner, _ = rig.start("--winning-post")
    rig.act("hold 4")
    answer = miner.background.submit(miner.winning_post, storage.good[0])
    rig.daemon.wait_for_jobs(1)
    rig.kill_daemon()
    assert "got RPC errors from all workers" in answer.result(PATIENCE)["Error"]
