"""Takes the manual's picture of the live page. The prover is SIMULATED: see czk-simulated.

Usage: screenshot.py FILE.png
"""

import sys
import tempfile
import time
from pathlib import Path

from browser import chromium
from client import status_name
from harness import Daemon
from pool import SIMULATED, request_of, write_keys

SECONDS = 15
# The second at which each job is sent, its circuit, and its id.
JOBS = [
    (0.0, "porep-32g", "porep-1000-4211"),
    (0.5, "porep-32g", "porep-1000-4212"),
    (1.0, "porep-32g", "porep-1000-4213"),
    (2.5, "wpost-32g", "wdpost-1000-16"),
    (8.0, "porep-32g", "porep-1000-4214"),
    (10.0, "winning-32g", "winning-1000-4512877"),
]


def main(picture: str) -> None:
    with tempfile.TemporaryDirectory() as scratch, chromium() as page:
        keys = write_keys(Path(scratch) / "keys", *{circuit for _, circuit, _ in JOBS})
        act = Path(scratch) / "act"
        act.write_text("mimic")
        with Daemon(
            keys,
            {"daemon.status_listen": "127.0.0.1:0"},
            backend="cpu",
            program=(SIMULATED, "serve"),
            environment={"CZK_SIMULATION": str(act)},
        ) as daemon:
            client = daemon.client
            jobs = [(at, client.pack("Prove", request_of(c, requestId=id))) for at, c, id in JOBS]
            page.open(daemon.tcp_address("/status and /metrics"), height=915, seconds=SECONDS)
            page.each("#notices", "e.style.display = 'none'")  # one for each development key
            start, calls = time.monotonic(), []
            for at, request in jobs:
                time.sleep(max(0, start + at - time.monotonic()))
                calls.append(client.start("Prove", request))
            time.sleep(max(0, start + SECONDS - time.monotonic()))
            page.driver.save_screenshot(picture)
            assert {status_name(call.result().result) for call in calls} == {"COMPLETED"}


if __name__ == "__main__":
    main(sys.argv[1])
