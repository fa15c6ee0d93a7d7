"""The Containerfile's variables, commands and health checks, run here without a container engine.

Only its folders and addresses are replaced, by temporary ones on loopback.
"""

import json
import os
import re
import socket
import subprocess
from contextlib import contextmanager

import pytest
from client import Client, status_name
from harness import CZK, ROOT, clean_environment, dev_keys, http_get, load_request, wait_until
from nats_tools import free_port
from programs import has_pools

CONTAINERFILE = (ROOT / "contrib/container/Containerfile").read_text().replace("\\\n", "")


def instructions(stage):
    """Those of the stages that it is built on come first."""
    found = re.search(rf"^FROM (\S+) AS {stage}\n((?:(?!FROM).*\n)*)", CONTAINERFILE, re.MULTILINE)
    return instructions(found[1]) + found[2] if found else ""


class Image:
    def __init__(self, stage, folder, places):
        self.folder, self.text = folder, instructions(stage)
        places |= {"/keys": dev_keys("wpost-2k"), "/var/cache/czk": folder, "/run/czk": folder}
        self.text = re.sub("|".join(places), lambda old: str(places[old[0]]), self.text)
        self.text = self.text.replace("0.0.0.0:", "127.0.0.1:")
        self.variables = dict(word.split("=") for word in " ".join(self.each("ENV")).split())
        self.environment = clean_environment() | self.variables
        self.environment["PATH"] = f"{CZK.parent}:{os.environ['PATH']}"

    def each(self, instruction):
        return re.findall(rf"^{instruction} (.*)", self.text, re.MULTILINE)

    def is_healthy(self):
        check = self.each("HEALTHCHECK")[0].partition("CMD ")[2]
        result = subprocess.run(check, shell=True, env=self.environment, capture_output=True)
        return result.returncode == 0

    @contextmanager
    def running(self, **variables):
        command = json.loads(self.each("ENTRYPOINT")[0]) + json.loads(self.each("CMD")[0])
        (self.folder / "empty").touch()  # keeps a real daemon's settings out of this
        flags = ["--dev-keys", "--backend", "cpu", "--config", self.folder / "empty"]
        with subprocess.Popen(command + flags, env=self.environment | variables) as process:
            try:
                assert wait_until(lambda: process.poll() is not None or self.is_healthy())
                assert process.poll() is None
                yield
            finally:
                process.terminate()
        assert process.returncode == 0


def test_the_daemon_proves_with_the_keys_of_its_volume(tmp_path):
    ports = {"9820": free_port(), "9821": free_port()}
    image = Image("daemon", tmp_path, dict(ports))
    assert json.loads(image.each("VOLUME")[0]) == [
        image.variables["CZK_SRS_PARAM_CACHE"],
        image.variables["CZK_SRS_PREPARED_CACHE"],
    ]
    grpc, status = (f"127.0.0.1:{port}" for port in image.each("EXPOSE")[0].split())
    with image.running(), Client(grpc) as client:
        assert status_name(client.prove(load_request("wpost-2k"))) == "COMPLETED"
        assert http_get(status, "/metrics")[0].status == 200
    assert not image.is_healthy()


@pytest.mark.skipif(not has_pools(), reason="czk has no pools")
def test_the_worker_is_healthy_while_it_runs_even_without_its_server(tmp_path):
    image = Image("worker", tmp_path, {})
    assert not image.is_healthy()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with image.running(CZK_CLUSTER_URL=f"nats://127.0.0.1:{closed.getsockname()[1]}"):
            assert image.is_healthy()
    os.utime(image.variables["CZK_HEARTBEAT_FILE"], (0, 0))
    assert not image.is_healthy()
