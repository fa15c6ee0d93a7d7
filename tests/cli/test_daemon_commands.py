"""status, metrics, preload, evict, cancel, and the benchmarks, against a real daemon."""

import json
import re
import subprocess

import pytest
from harness import (
    BACKENDS,
    CZK,
    UNSOUND_SECTOR,
    Daemon,
    dev_keys,
    load_request,
    unsound_request,
    verifies,
)
from jobs import key_bytes, key_file, submit, timing_lines
from programs import FAILED, czk, czk_error, run, write_request


@pytest.fixture(scope="module", params=BACKENDS)
def daemon(request):
    with Daemon(dev_keys("wpost-2k"), {"scheduler.max_queue": 7}, backend=request.param) as started:
        started.wait_for_gpus()
        yield started


def ask(daemon, *words):
    return czk(*words, "-a", daemon.address)


def ask_json(daemon, *words):
    return json.loads(ask(daemon, *words, "--json"))


def commit():
    return json.loads(czk("--version", "--json"))["commit"]


def test_a_key_is_loaded_shown_and_freed(daemon):
    ask(daemon, "evict", "wpost-2k")
    assert "Keys: none" in ask(daemon, "status")
    assert re.fullmatch(r"wpost-2k loaded in \d+ ms\n", ask(daemon, "preload", "WPOST-2KiB"))
    assert ask_json(daemon, "preload", "wpost-2k")["already_loaded"] is True
    assert "\n  wpost-2k: " in ask(daemon, "status")
    (key,) = ask_json(daemon, "status")["loaded_srs"]
    assert (key["circuit_id"], key["tier"], key["prepared"]) == ("wpost-2k", "HOT", False)
    assert (key["preparing"], key["prepared_share"]) == (False, 0)
    assert key["size_bytes"] == key_bytes(daemon.params, "wpost-2k")
    assert ask(daemon, "evict", "wpost-2k").startswith("wpost-2k evicted")
    assert ask_json(daemon, "evict", "wpost-2k") == {"was_loaded": False, "freed_bytes": 0}


def test_a_missing_key_is_named(daemon):
    error = czk_error(FAILED, "preload", "snap-2k", "-a", daemon.address)
    assert key_file(daemon.params, "snap-2k").stem in error


def test_jobs_are_shown_and_cancelled(daemon):
    with daemon.gpus_paused():
        submit(daemon, "wpost-2k", "doomed")
        daemon.client.submit(load_request("wpost-2k", requestId="doomed"))
        (queue,) = ask_json(daemon, "status")["queues"]
        assert (queue["proof_kind"], queue["pending"] + queue["in_progress"]) == ("window-post", 2)
        assert "window-post: pending=" in ask(daemon, "status")
        assert ask(daemon, "cancel", "doomed").startswith("cancelled 2 jobs")
        assert not daemon.unfinished_jobs()
    assert "no unfinished job" in czk_error(FAILED, "cancel", "doomed", "-a", daemon.address)


def test_metrics_are_those_of_the_status_port(daemon):
    expected = daemon.metrics()
    samples = ask_json(daemon, "metrics")
    assert samples.keys() == expected.keys()
    assert all(samples[name] == value for name, value in expected.items() if "proofs" in name)
    text = ask(daemon, "metrics")
    assert all(f"\n{name} " in text for name in expected)


@pytest.mark.parametrize(
    "line", ["status", "metrics", "evict snap-2k", "cancel x", "bench batch -t wpost-2k"]
)
def test_an_absent_daemon_is_named(tmp_path, line):
    error = czk_error(FAILED, *line.split(), "-a", "unix://absent", cwd=tmp_path)
    assert "cannot reach a daemon at unix://absent" in error


def test_single_records_what_was_measured(daemon):
    result = ask_json(daemon, "bench", "single", "-t", "wpost-2k", "--seed", 5)
    assert result["commit"] == commit()
    assert result["card"] == daemon.status()["gpu_workers"][0]["name"]
    assert result["backend"] == daemon.status()["backend"]
    assert result["options"] == {"address": daemon.address, "type": "wpost-2k", "seed": "5"}
    assert result["config"]["scheduler.max_queue"] == "7"
    assert result["prepared"] is False

    step = result["steps"]["wpost-2k"]
    (job,) = step["jobs"]
    request = json.loads(czk("gen", "wpost", 10, "--seed", 5))
    assert verifies(request, bytes.fromhex(job["proof"]), daemon.params)
    stages = {name: value for name, (value,) in step["samples"].items()}
    assert stages.pop("wall_ms") == pytest.approx(sum(stages.values()), abs=0.01)
    logged = timing_lines(daemon)[job["job_id"]]
    del stages["other_ms"]  # the client's includes the upload
    assert {"decode_ms", "witness_ms", "ntt_ms", "msm_h_ms", "verify_ms"} <= stages.keys()
    assert stages == pytest.approx({name: int(logged[name]) for name in stages}, abs=1.01)


def test_a_batch_is_made_and_can_be_compared(daemon, tmp_path):
    before = daemon.status()["counters"]["total_completed"]
    file = tmp_path / "batch.json"
    file.write_text(ask(daemon, "bench", "batch", "-t", "wpost-2k", "-c", 2, "-j", 2))
    assert daemon.status()["counters"]["total_completed"] == before + 3  # with the warm-up
    assert "completed:     2\nfailed:        0\n" in file.read_text()
    assert f"commit {commit()}" in file.read_text()
    assert re.search(r"^  msm_h_ms( +[\d.]+){5}$", file.read_text(), re.MULTILINE)
    assert "--json" in czk_error(FAILED, "bench", "compare", file, file)


def test_a_failed_job_has_its_cause(daemon, tmp_path):
    file = write_request(tmp_path / "request.json", unsound_request())
    words = ["--request", file, "-a", daemon.address]
    lines = run(CZK, ["bench", "single", *words], FAILED).stdout.splitlines()
    assert lines[:2] == ["=== Proof Result ===", "status:    FAILED"]
    assert [line[:11] for line in lines[2:]] == ["job_id:    ", "error:     "]
    assert UNSOUND_SECTOR in lines[3]
    assert UNSOUND_SECTOR in czk_error(FAILED, "bench", "batch", *words)


def test_a_cancelled_job_is_reported_as_such(daemon):
    command = [CZK, "bench", "single", "-t", "wpost-2k", "-a", daemon.address, "--json"]
    with daemon.gpus_paused(), subprocess.Popen(command, stdout=subprocess.PIPE) as bench:
        daemon.wait_for_jobs(1)
        assert ask_json(daemon, "cancel", f"bench-{bench.pid}-1")["jobs_cancelled"] == 1
        step = json.load(bench.stdout)["steps"]["wpost-2k"]
    assert bench.returncode == FAILED
    assert (step["completed"], step["failed"], step["jobs"][0]["status"]) == (0, 1, "CANCELLED")
