"""The Snark Market's requests, with only the fields that Curio's tasks/proofshare/task_prove.go
fills in. The prover is SIMULATED: see czk-simulated."""

import pytest
from client import status_name
from harness import Daemon, load_request, verifies
from pool import NORMAL, SIMULATED, write_keys

COMMON = ["proofKind", "registeredProof", "sectorNumber", "minerId"]
FIELDS = {
    "porep": [*COMMON, "sectorSize", "vanillaProof"],
    "snap": [*COMMON, "vanillaProofs", "commROld", "commRNew", "commDNew"],
}


@pytest.mark.parametrize("kind", FIELDS)
def test_it_needs_no_setting_and_ranks_with_the_providers_own_seals(tmp_path, kind):
    own = load_request(f"{kind}-2k", requestId="own")
    sold = {name: own["submit"][name] for name in FIELDS[kind]}
    sold |= {"requestId": f"ps-{kind}-{sold['minerId']}-{sold['sectorNumber']}-7"}
    requests = [own, {"submit": sold | {"priority": "NORMAL"}}]
    keys = write_keys(tmp_path, f"{kind}-2k")
    with Daemon(keys, program=(SIMULATED, "serve"), backend="cpu") as daemon:
        with daemon.gpus_paused():
            calls = [daemon.client.start("Prove", request) for request in requests]
            daemon.wait_for_jobs(2)
            assert [job["priority"] for job in daemon.unfinished_jobs()] == [NORMAL] * 2
        results = [call.result().result for call in calls]
    assert [status_name(result) for result in results] == ["COMPLETED"] * 2
    assert verifies(own, results[1].proof, keys)
