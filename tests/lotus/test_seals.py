"""No seal call is lost, and none costs an error that could be avoided."""

import http.server
import json
import signal
import threading

import pytest
from client import PATIENCE
from harness import wait_until
from lotus_rig import WORKER, Miner, RpcError, Worker, b64, network_accepts, post
from programs import USAGE, run


def begin(rig, *sectors):
    """Gives their futures, once the daemon and Lotus both have the calls."""
    rig.act("hold 4")
    calls = [rig.miner.seal(sector) for sector in sectors]
    rig.daemon.wait_for_jobs(len(sectors))
    wait_until(lambda: len(rig.miner.running_seals()) == len(sectors))
    return calls


def finish(rig, sectors, calls):
    rig.act("prove")
    for sector, call in zip(sectors, calls, strict=True):
        assert network_accepts(sector.request, call.result(PATIENCE), rig.keys)
    wait_until(lambda: rig.worker.journal() == [], "an empty journal")


def test_lotus_sends_three_for_each_gpu(rig, storage):
    miner, worker = rig.start()
    sectors = [*storage.good, storage.remote, storage.missing]
    rig.act("hold 4")
    calls = [miner.seal(sector) for sector in sectors]
    rig.daemon.wait_for_jobs(3)
    wait_until(lambda: len(miner.running_seals()) == 3)
    table = miner.workers()["seal"]["Info"]["Resources"]["Resources"]["seal/v0/commit/2"]
    assert {table[str(proof)]["MaxConcurrent"] for proof in range(20)} == {3}
    assert worker.metrics()['seals{state="proving"}'] == 3
    finish(rig, sectors, calls)
    assert worker.metrics()['calls_total{kind="porep",outcome="proved"}'] == 5


def test_bad_input_ends_in_an_error_that_names_it(rig, storage):
    miner, worker = rig.start()
    with pytest.raises(RpcError, match=r"storage call error 0: czk: .*not JSON"):
        miner.seal(storage.good[0], c1=b64(b"junk")).result(PATIENCE)
    wait_until(lambda: worker.journal() == [])


def test_a_kill_of_the_daemon_costs_no_try(rig, storage):
    rig.start()
    sectors = storage.good[0], storage.updated
    calls = begin(rig, *sectors)
    rig.kill_daemon()
    rig.miner.wait_for_roles()
    rig.start_daemon()
    finish(rig, sectors, calls)
    rig.miner.wait_for_roles("seal")


def test_a_job_that_keeps_killing_the_daemon_is_given_up(rig, storage):
    rig.start()
    (call,) = begin(rig, storage.good[0])
    for _ in range(2):
        rig.kill_daemon()
        rig.start_daemon()
        rig.daemon.wait_for_jobs(1)
    rig.kill_daemon()
    with pytest.raises(RpcError, match="storage call error 100"):
        call.result(PATIENCE)


def test_a_key_that_goes_away_costs_no_try(rig, storage):
    rig.start()
    (call,) = begin(rig, storage.good[0])
    rig.kill_daemon()
    hidden = rig.keys.rename(rig.folder / "hidden")
    rig.keys.mkdir()
    rig.start_daemon()
    rig.worker.wait_for_log("seal: not serving: .*porep-2k")
    wait_until(
        lambda: rig.daemon.status()["counters"]["total_failed"] or rig.daemon.unfinished_jobs()
    )
    for file in hidden.iterdir():
        file.rename(rig.keys / file.name)
    finish(rig, storage.good[:1], [call])


def test_a_kill_of_the_worker_costs_no_try(rig, storage):
    _, worker = rig.start()
    sectors = storage.good[0], storage.updated
    calls = begin(rig, *sectors)
    worker.kill()
    worker.start()
    finish(rig, sectors, calls)


def test_a_request_that_a_power_cut_spoilt_ends_in_the_error_of_a_restart(rig, storage):
    miner, worker = rig.start()
    (call,) = begin(rig, storage.good[0])
    worker.kill()
    (request,) = worker.state.glob("*.request")
    request.write_bytes(request.read_bytes()[:1000].ljust(request.stat().st_size, b"\0"))
    worker.start()
    with pytest.raises(RpcError, match="storage call error 101"):
        call.result(PATIENCE)
    finish(rig, storage.good[:1], [miner.seal(storage.good[0])])


def test_a_proof_outlives_a_kill_of_the_miner_and_then_of_all(rig, storage):
    miner, worker = rig.start()
    sector = storage.good[0]
    begin(rig, sector)
    miner.kill()
    rig.act("prove")
    worker.wait_for_log("keeping the result")
    rig.kill_daemon()  # for good: the proof can only come from the journal
    worker.kill()
    worker.start()
    miner.start()
    finish(rig, [sector], [miner.seal(sector)])  # as its pipeline asks again after a restart


def test_it_registers_again_with_a_miner_that_has_restarted(rig, storage):
    miner, _ = rig.start("--winning-post")
    begin(rig, storage.good[0])
    miner.kill()
    miner.start()
    miner.wait_for_roles("seal", "winning")
    finish(rig, storage.good[:2], [miner.seal(sector) for sector in storage.good[:2]])


def test_a_stop_withdraws_first_and_finishes_its_calls(rig, storage):
    miner, worker = rig.start("--window-post", "--winning-post")
    calls = begin(rig, storage.good[0])
    worker.process.send_signal(signal.SIGTERM)
    wait_until(lambda: miner.workers() == {}, "Lotus to forget the workers")
    finish(rig, storage.good[:1], calls)
    assert worker.process.wait(PATIENCE) == 0


def test_a_stop_that_is_cut_short_frees_lotus(rig, storage):
    _, worker = rig.start()
    (call,) = begin(rig, storage.good[0])
    assert worker.stop() == 0
    with pytest.raises(RpcError, match="storage call error 101"):
        call.result(PATIENCE)
    assert worker.journal() == []


def test_a_call_is_never_returned_to_another_miner(rig, storage):
    miner, worker = rig.start()
    calls = begin(rig, storage.good[0])
    worker.kill()
    rig.act("prove")
    with Miner(storage.stores, "--miner", "1001") as other:
        worker.api_info = other.api_info()
        worker.start().wait_for_log("a call of miner f01000, not of f01001")
        assert worker.stop() == 0
    worker.api_info = miner.api_info()
    worker.start()
    finish(rig, storage.good[:1], calls)


def test_the_journal_of_version_1_and_no_later(rig):
    _, worker = rig.start()
    flags = ["lotus-worker", "--state", worker.state, "--listen", "127.0.0.1:0", "-a", rig.address]
    environment = {"MINER_API_INFO": worker.api_info}
    assert "another worker uses" in run(WORKER, flags, 1, env=environment).stderr
    assert worker.stop() == 0
    uuid = "0123abcd-0000-4000-8000-000000000000"
    entry = {"version": 2, "method": "SealCommit2", "proof": b64(bytes(192))}
    entry["call"] = {"Sector": {"Miner": 1000, "Number": 1}, "ID": uuid}
    (worker.state / f"{uuid}.call").write_text(json.dumps(entry))
    assert "needs a later czk" in run(WORKER, flags, USAGE, env=environment).stderr
    (worker.state / f"{uuid}.call").write_text(json.dumps(entry | {"version": 1}))
    damaged = worker.state / f"f{uuid[1:]}.call"
    damaged.write_text("{")
    worker.start().wait_for_log(f"{damaged.name}: it is not JSON")
    wait_until(lambda: list(worker.state.iterdir()) == [damaged])
    # Lotus holds that result now, and refuses a second.
    assert worker.stop() == 0
    (worker.state / f"{uuid}.call").write_text(json.dumps(entry | {"version": 1}))
    worker.start()
    wait_until(lambda: list(worker.state.iterdir()) == [damaged])


def test_only_an_error_of_the_method_itself_ends_the_tries_to_return_a_result(rig, storage):
    """Between the worker and the miner, a relay answers each return with the next error."""
    errors = [
        {"code": 0, "message": "fatal error: the channel is already closed"},
        {"code": -32602, "message": "wrong param count"},
        {"code": 1, "message": "in words that Lotus does not use today"},
    ]

    class Relay(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            if json.loads(body)["method"] == "Filecoin.ReturnSealCommit2":
                reply = json.dumps({"jsonrpc": "2.0", "id": 1, "error": errors.pop(0)}).encode()
            else:
                reply = post(rig.miner.address, self.path, body, rig.miner.token())[1]
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + reply)

    rig.start_daemon()
    rig.start_miner()
    relay = rig.enter_context(http.server.ThreadingHTTPServer(("127.0.0.1", 0), Relay))
    threading.Thread(target=relay.serve_forever, args=[0.01]).start()
    rig.callback(relay.shutdown)
    api_info = f"{rig.miner.token()}:/ip4/127.0.0.1/tcp/{relay.server_port}/http"
    with Worker(api_info, rig.address) as worker:
        worker.start()
        rig.miner.wait_for_roles("seal")
        rig.miner.seal(storage.good[0])
        worker.wait_for_log("keeping the result .* already closed")
        worker.wait_for_log("the miner needs no result .* in words that")
        wait_until(lambda: worker.journal() == [], "an empty journal")
    assert errors == []
