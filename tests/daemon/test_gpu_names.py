"""GPUs by PCI address and UUID. The CPU plays them: GPU n is at 0000:an:00.0, and GPU-0000000n."""

import pytest
from harness import wait_until
from injection import Injector
from jobs import gpus
from programs import czk

WINDOW = "wpost-2k"


@pytest.fixture
def start_on_three(start, tmp_path):
    faults = Injector(tmp_path)
    faults.pretend_gpus(3)
    return lambda config: start([WINDOW], config, backend="cuda", **faults.options)


def usable_gpus(daemon, count):
    wait_until(lambda: sum(gpu["usable"] for gpu in gpus(daemon)) == count)
    return gpus(daemon)


@pytest.mark.parametrize("post_device", [1, "a1:00.0", "GPU-00000001"])
def test_settings_take_an_address_or_a_uuid_and_status_shows_both(start_on_three, post_device):
    devices = ["00000000:A2:00.0", "GPU-00000001-0000-0000-0000-000000000000"]
    daemon = start_on_three({"gpus.devices": devices, "gpus.post_device": post_device})
    found = usable_gpus(daemon, 2)
    assert [gpu["gpu_ordinal"] for gpu in found] == [2, 1]
    assert [gpu["kept_for_post"] for gpu in found] == [False, True]
    assert [gpu["pci_address"] for gpu in found] == ["0000:a2:00.0", "0000:a1:00.0"]
    assert daemon.client.call("GetStatus").gpus[1].uuid == found[1]["uuid"] == devices[1]
    shown = czk("status", "-a", daemon.address)
    assert "0000:a1:00.0" in shown
    assert devices[1] in shown


def test_a_post_device_is_found_among_all_gpus(start_on_three):
    daemon = start_on_three({"gpus.post_device": "a2:00.0"})
    assert [gpu["kept_for_post"] for gpu in usable_gpus(daemon, 3)] == [False, False, True]


def test_a_missing_gpu_is_named_beside_those_that_there_are(start_on_three):
    daemon = start_on_three({"gpus.devices": ["ff:00.0", "a0:00.0"]})
    daemon.wait_for_log(r"there is no GPU 0000:ff:00\.0: the driver finds 0000:a0:00\.0 \(GPU-0")
    assert [gpu["usable"] for gpu in usable_gpus(daemon, 1)] == [False, True]
