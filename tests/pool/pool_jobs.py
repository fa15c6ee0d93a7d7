"""What the tests of pools share."""

from client import PATIENCE, status_name
from harness import verifies, wait_until
from pool import NORMAL, request_of

SEAL, SECTOR, POST, WINNING = "porep-2k", "snap-8m", "wpost-2k", "winning-2k"
HOLD = f"hold {NORMAL}"


def start(front, circuit=SEAL, timeout=PATIENCE, **fields):
    return front.client.start("Prove", request_of(circuit, **fields), timeout)


def submit(front, circuit=SEAL, **fields):
    return front.client.submit(request_of(circuit, **fields))


def outcome(call):
    return call.result().result


def assert_completed(result):
    assert (status_name(result), result.error_message) == ("COMPLETED", "")


def assert_valid(pool, result, circuit=SEAL):
    assert_completed(result)
    assert verifies(request_of(circuit), result.proof, pool.verifying_keys)


def failure(result):
    assert status_name(result) == "FAILED"
    assert not result.proof
    return result.error_message


def wait_for_failure(front, words, circuit=SEAL):
    """For a front that gives up so soon that it may do so before it has learnt the cause."""
    wait_until(lambda: words in failure(outcome(start(front, circuit))), repr(words))


def wait_for_proof(pool, front, circuit=SEAL):
    """For a front that may give up before a slow worker has begun."""

    def prove():
        result = outcome(start(front, circuit))
        return result if result.proof else None

    assert_valid(pool, wait_until(prove, "a proof"), circuit)


def start_held(pool, front):
    """Gives a new worker, and the call of a seal that it holds until it is told otherwise."""
    (worker,) = pool.start_workers(front, 1, HOLD)
    call = start(front)
    worker.wait_until_begun()
    return worker, call


def first_to_begin(workers):
    return wait_until(lambda: next((w for w in workers if w.begun()), None), "a proof to begin")


def wait_when_restored(front, job):
    """The finished AwaitProof call, once the front knows the jobs of its earlier runs."""

    def ask():
        call = front.client.start("AwaitProof", {"jobId": job})
        return None if call.code().name == "UNAVAILABLE" else [call]

    return wait_until(ask, "the front to restore its jobs")[0]
