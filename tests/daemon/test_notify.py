"""What systemd is told."""

import socket

import pytest
from client import PATIENCE
from harness import Daemon, connect, dev_keys


@pytest.mark.parametrize("abstract", [False, True])
def test_ready_once_it_listens_and_stopping_once_it_drains(socket_folder, abstract):
    name = "@" * abstract + f"{socket_folder}/notify"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(name.replace("@", "\0"))
        systemd.settimeout(PATIENCE)
        daemon = Daemon(dev_keys(), environment={"NOTIFY_SOCKET": name})
        try:
            assert systemd.recv(99) == b"READY=1"
            connect(daemon.address).close()
            assert daemon.stop() == 0
            assert systemd.recv(99) == b"STOPPING=1"
        finally:
            daemon.discard()


def test_a_notification_that_fails_is_only_logged(start, socket_folder):
    daemon = start(environment={"NOTIFY_SOCKET": f"{socket_folder}/absent"})
    assert "cannot send READY=1" in daemon.log
