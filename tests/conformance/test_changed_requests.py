"""With one value changed, a request fails with a cause, or gives a proof that the network accepts.

tests/filecoin/test_single_changes.c tries every value without proving. It lists the changes that
may be accepted, and here each of those is proved.
"""

import base64
import json
import random

import pytest
from cases import slow
from client import status_name
from harness import Daemon, dev_keys, load_request
from test_accepted_proofs import HOURS, judge, prove

UNUSED = [{"sectorSize": 1}, {"partitionIndex": 1}]
NOT_IN_THE_STATEMENT = [*UNUSED, {"sectorNumber": 2**64 - 1}, {"minerId": 7}]


def encoded(data):
    return base64.b64encode(data).decode()


def changes_within_c1():
    """The seed is left out: which others draw the same challenges, only a search can tell. So is
    `_h`, with which the reference cannot read the request."""
    wrapper = json.loads(base64.b64decode(load_request("porep-2k")["submit"]["vanillaProof"]))
    for change in {"SectorNum": 0}, {"SectorSize": 1}:
        yield {"vanillaProof": encoded(json.dumps(wrapper | change).encode())}


HARMLESS = {
    "wpost-2k": NOT_IN_THE_STATEMENT,
    "wpost-2k-padded": [{"registeredProof": 5}],  # the versions agree on the first sector
    "winning-2k": NOT_IN_THE_STATEMENT,
    "snap-2k": NOT_IN_THE_STATEMENT,
    "porep-2k": [*UNUSED, {"registeredProof": 0}, *changes_within_c1()],
}


@pytest.mark.parametrize(
    "name", ["wpost-2k", "wpost-2k-padded", slow("winning-2k"), slow("snap-2k"), slow("porep-2k")]
)
def test_harmless_changes_give_proofs(backend, name):
    with Daemon(dev_keys(name.removesuffix("-padded")), backend=backend) as daemon:
        for change in HARMLESS[name]:
            request = load_request(name, **change)
            judge(daemon, request, prove(daemon, request))


@pytest.mark.parametrize(("name", "count"), [("wpost-2k", 20), slow("winning-2k", 100)])
def test_a_flipped_bit_fails_with_its_sector(seed, backend, name, count):
    draw = random.Random(seed)
    with Daemon(dev_keys(name), backend=backend) as daemon:
        for _ in range(count):
            request = load_request(name)
            entries = request["submit"]["vanillaProofs"]
            which = draw.randrange(len(entries))
            entry = bytearray(base64.b64decode(entries[which]))
            entry[draw.randrange(len(entry))] ^= 1 << draw.randrange(8)
            entries[which] = encoded(entry)
            result = daemon.client.call("Prove", request, timeout=HOURS).result
            assert (status_name(result), result.proof) == ("FAILED", b"")
            assert f"sector {int.from_bytes(entry[:8], 'little')}" in result.error_message
