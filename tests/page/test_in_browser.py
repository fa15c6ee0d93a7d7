"""The live page in headless Chromium, over a real daemon. `make test-page` runs these."""

import os
import shutil
import signal
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import grpc
import pytest
from harness import ROOT, Daemon, dev_keys, http_get, load_request, unsound_request
from jobs import WINDOW, WINNING, cancel, gpus, key_file, submit
from pool import Pool, request_of, write_keys

MARKUP = '<img src=x onerror="document.title=1"></td><script>alert(1)</script>&amp;'


def serve(address="127.0.0.1:0", config=None, keys=None):
    config = {"daemon.status_listen": [address], "gpus.devices": [0, 1]} | (config or {})
    daemon = Daemon(keys or dev_keys(WINDOW), config, backend="cpu")
    daemon.status_address = daemon.tcp_address("/status and /metrics")
    return daemon


@pytest.fixture(scope="module")
def daemon():
    """It has proved one job, and failed one that has markup in its id."""
    with serve() as running:
        running.client.prove(load_request(WINDOW, requestId="good"))
        running.client.prove(unsound_request(requestId=MARKUP))
        yield running


def test_it_shows_jobs_keys_and_failures_and_breaks_no_policy(page, daemon):
    page.open(daemon.status_address, seconds=1800)
    page.wait_for("#health", "Healthy")
    counts = dict(zip(page.each("#counts dt"), page.each("#counts dd"), strict=True))
    assert (counts["Completed"], counts["Failed"]) == ("1", "1")
    assert [name[:5] for name in page.each(".gpu h3")] == ["GPU 0", "GPU 1", "Not o"]
    assert page.each(".job.completed", "e.title.split(' ')[0]") == ["good"]
    # Which stages show depends on the machine's speed. Work has a colour, and a wait an image.
    backgrounds = page.each(".job.completed i", "getComputedStyle(e).background")
    assert backgrounds
    assert not any(each.startswith("rgba(0, 0, 0, 0) none") for each in backgrounds)
    assert page.each("#keys td")[0] == WINDOW
    assert page.each("#pool", "e.hidden") == [True]
    assert "Host budget" in page.text("#memory")
    assert "998445" in page.text("#failures")
    assert "development key" in page.text(".notice.warning")
    page.each(".job.completed", "e.click()")
    page.click("[data-window='300']")
    page.wait_for(".axis", "5 min")
    page.wait_for("#details", "msm_h")
    assert page.driver.get_log("browser") == []


def test_a_bar_lies_where_its_times_say(page, daemon):
    page.open(daemon.status_address)
    page.wait_for("#health", "Healthy")
    sent = page.driver.execute_async_script(
        "fetch('timeline').then(answer => answer.json()).then(arguments[0])"
    )
    spans = sent["jobs"][0]["spans"]
    page.click("[data-window='1800']")
    page.wait_for(".axis", "30 min")
    (width,) = page.each(".job.completed", "parseFloat(e.style.width)")
    assert width / 100 * 1800 == pytest.approx(spans[-1][2] - spans[0][2], abs=0.02)


def test_markup_shows_as_text_and_running_jobs_show(page, daemon):
    page.open(daemon.status_address)
    page.wait_for("#failures", MARKUP)
    with daemon.gpus_paused():
        submit(daemon, WINDOW, MARKUP + "2")
        page.wait_for("#queue", "Proving")
        assert page.each("#queue td")[0] == MARKUP + "2"
        assert page.each(".job.proving", "e.title")[0].startswith(MARKUP)
        page.each(".job.proving", "e.click()")
        assert page.text("#details h3") == MARKUP + "2"
        cancel(daemon, MARKUP + "2")
    page.wait_for("#details", "a client cancelled it")
    assert page.each("main img, main script") == []


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_fits_a_phone_in_either_scheme(page, daemon, scheme):
    page.open(daemon.status_address, width=340, scheme=scheme)
    page.wait_for("#failures", MARKUP)
    assert page.each("html, section", "e.scrollWidth > e.clientWidth") == [False] * 6
    (red,) = page.each("body", "parseInt(getComputedStyle(e).backgroundColor.slice(4))")
    assert (red < 128) == (scheme == "dark")


def test_saved_answers_show_with_markup_in_a_message(page, daemon, tmp_path):
    shutil.copytree(ROOT / "src/rpc/page", tmp_path, dirs_exist_ok=True)
    for route in ("status", "timeline"):
        body = http_get(daemon.status_address, f"/{route}")[1]
        body = body.replace(b"998445", b"<b>998445</b>")
        (tmp_path / route).write_bytes(body.replace(b"development key", b"<b>x</b>"))
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page.open(f"127.0.0.1:{server.server_port}")
        page.wait_for("#health", "Saved")
        notices = page.text("#notices")
        server.shutdown()
    assert "<b>998445</b>" in page.text("#failures")
    assert "<b>x</b>" in notices
    assert page.each("b") == []


def test_it_follows_a_daemon_through_a_fault_a_stop_and_a_new_start(page):
    with serve() as first:
        address = first.status_address
        first.wait_for_gpus()
        page.open(address)
        os.kill(gpus(first)[1]["pid"], signal.SIGKILL)
        page.wait_for("#failures", "GPU 1 was restarted")
        with first.gpus_paused():
            submit(first, WINDOW, "last")
            first.process.terminate()
            page.wait_for("#health", "Draining")
            cancel(first, "last")
        first.disconnect()
        assert first.wait() == 0
    page.wait_for("#health", "Unreachable")
    assert "What you see is from" in page.text("#notices")
    assert page.each("main.stale .job")
    with serve(address):
        page.wait_for("#health", "Healthy")
        assert page.each(".stale, .job, .failure") == []
        assert "The daemon restarted at" in page.text("#notices")


def test_it_shows_a_post_key_that_is_cut_short(page, tmp_path):
    shutil.copytree(dev_keys(WINNING), tmp_path, dirs_exist_ok=True)
    os.truncate(key_file(tmp_path, WINNING), 1 << 20)
    with serve(keys=tmp_path) as daemon:
        page.open(daemon.status_address)
        page.wait_for("#health", "Cannot prove PoSt")
        assert key_file(tmp_path, WINNING).name in page.text(".notice.bad")


def test_it_shows_posts_that_were_refused_or_timed_out(page):
    with serve(config={"scheduler.max_queue": 1}) as daemon, daemon.gpus_paused():
        page.open(daemon.status_address)
        daemon.client.start("Prove", load_request(WINDOW), timeout=2).exception()
        daemon.wait_for_jobs(0)
        submit(daemon, WINDOW, "first")
        with pytest.raises(grpc.RpcError):
            submit(daemon, WINDOW, "second")
        page.wait_for("#counts", "Refused1Timed out1")
        assert page.text("#health") == "Degraded"
        shown = {p["name"]: p["message"] for p in daemon.status()["problems"]}
        page.wait_for("#notices", shown["jobs_refused"])
        page.wait_for("#notices", shown["post_timeout"])
        cancel(daemon, "first")


def test_it_shows_the_workers_of_a_pool(page, tmp_path):
    with Pool(write_keys(tmp_path, WINDOW), lease=30).start_servers() as pool:
        front = pool.front({"daemon.status_listen": ["127.0.0.1:0"]})
        front.status_address = front.tcp_address("/status and /metrics")
        (faulty,) = pool.start_workers(front, 1, "hold 4")
        call = front.client.start("Prove", request_of(WINDOW, requestId=MARKUP))
        faulty.wait_until_begun()
        pool.start_workers(front, 1, "hold 4")
        faulty.act("lie")
        page.open(front.status_address)
        page.wait_for(".worker:last-child", f"{MARKUP} (wpost-2k, 1 partition)")
        page.wait_for(".heading + .worker", "shunned")
        assert "1 fault; the last: " in page.text(".heading + .worker")
        assert "SIMULATED" in page.text(".worker:last-child")
        page.wait_for("#queue", "Proving")
        page.wait_for("#pool", "2 workers · 2 GPUs · 1 work item held")
        page.wait_for("#failures", "worker worker-0, with job")
        assert page.text("#health") == "Healthy"
        assert "In the pool" in page.text("#timeline")
        assert page.driver.get_log("browser") == []
        call.cancel()
