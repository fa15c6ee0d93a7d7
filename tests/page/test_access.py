"""The page by keyboard, by touch and on a phone, over a timeline whose clock the test moves."""

import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from harness import ROOT, Daemon, dev_keys, wait_until

PHONE = {"width": 340, "height": 640}
FAILED, QUEUED = 4, 5
# The least contrast, by WCAG's formula, between any text and what lies behind it. A canvas does the
# blending, and applies the opacity and the filter of the text's ancestors.
CONTRAST = """
const pen = document.createElement('canvas').getContext('2d', {willReadFrequently: true});
function luminance(node, property) {
    const chain = [];
    for (let each = node; each; each = each.parentElement) chain.unshift(getComputedStyle(each));
    pen.reset();
    const paint = colour => (pen.fillStyle = colour, pen.fillRect(0, 0, 1, 1));
    for (const style of chain) {
        pen.globalAlpha *= style.opacity;
        if (style.filter !== 'none') pen.filter = style.filter;
        paint(style.backgroundColor);
    }
    if (property) paint(chain.at(-1)[property]);
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map(byte => byte / 255)
        .map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
}
return Math.min(...[...document.querySelectorAll('body *')]
    .filter(e => e.offsetParent && [...e.childNodes].some(child => child.data?.trim()))
    .map(e => luminance(e, 'color') / luminance(e)).map(ratio => Math.max(ratio, 1 / ratio)));
"""


def name_of(number):
    return f"ps-porep-1234567-98765{number}-4444444{number}"


def job(number, state, stage, start, end, gpu=0):
    return {
        "number": number,
        "job_id": name_of(number),
        "proof_kind": "porep-c2",
        "circuit_id": "porep-32g",
        "priority": 2,
        "state": state,
        "message": "its data is at fault" if state == "failed" else None,
        "spans": [[stage, start, end, gpu]],
    }


class Stage(ThreadingHTTPServer):
    """Serves the page with a real daemon's status. Jobs 1 to 4 took 10 ms, 12 s apart."""

    def __init__(self, status):
        super().__init__(("127.0.0.1", 0), partial(Handler, directory=ROOT / "src/rpc/page"))
        self.address, self.status, self.now = f"127.0.0.1:{self.server_port}", status, 160
        self.first_spans = None  # in place of job 1's

    def timeline(self):
        ends = {1: "completed", 2: "completed", 3: "completed", FAILED: "failed"}
        jobs = [job(n, end, "msm_h", 92 + 12 * n, 92.01 + 12 * n) for n, end in ends.items()]
        jobs[0]["spans"] = self.first_spans or jobs[0]["spans"]
        failure = {"at": 140.01, "worker_id": 0} | jobs[-1]
        del failure["spans"]
        return {
            "run": 1,
            "started_unix_secs": 1e9,
            "now": self.now,
            "whole_since": 0,
            "failures": [failure],
            "jobs": [*jobs, job(QUEUED, "queued", "queue", 150, self.now, None)],
        }


class Handler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        route = self.path.partition("?")[0]
        if route not in ("/status", "/timeline"):
            return super().do_GET()
        answer = self.server.status if route == "/status" else self.server.timeline()
        self.send_response(200 if self.server.status else 503)
        self.end_headers()
        return self.wfile.write(json.dumps(answer).encode())


@pytest.fixture(scope="module")
def status(page):
    with Daemon(dev_keys(), backend="cpu") as daemon:
        daemon.wait_for_gpus()
        return daemon.status()


@pytest.fixture
def stage(status):
    with Stage(status) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def open_at(page, stage, **options):
    page.open(stage.address, **options)
    page.wait_for("#queue", name_of(QUEUED))


def test_focus_stays_with_its_job_while_the_bars_scroll(page, stage):
    def move_until_the_first_is(number, now):
        stage.now = now
        wait_until(lambda: page.each(".job", "e.dataset.job")[0] == str(number))

    open_at(page, stage)
    page.each(".job[data-job='2']", "(window.focused = e).focus()")
    move_until_the_first_is(2, now=170)
    assert page.each(":focus", "[e.dataset.job, e === focused]") == [["2", True]]
    page.driver.switch_to.active_element.send_keys(" ")
    assert page.text("#details h3") == name_of(2)
    move_until_the_first_is(3, now=182)
    assert page.each(":focus", "e.id") == ["timeline"]


@pytest.mark.parametrize("side", [-12, 12])
def test_a_short_job_is_a_target_of_24_pixels(page, stage, side):
    open_at(page, stage)
    (bar,) = page.boxes(".job[data-job='2']")
    assert bar["width"] < 4
    page.tap(bar["x"] + bar["width"] / 2 + side, bar["bottom"] - 24)
    assert page.text("#details h3") == name_of(2)


@pytest.mark.parametrize(
    ("milliseconds", "colour"),
    [
        ([("key_wait", 5), ("rows", 2), ("msm_h", 4), ("ntt", 2), ("msm_h", 4)], "quotient"),
        ([("ntt", 3), ("key_wait", 5), ("rows", 3), ("msm_h", 4)], "ntt"),
        ([("ntt", 4), ("msm_h", 4), ("key_wait", 5)], "waiting"),
    ],
)
def test_a_job_within_a_pixel_has_the_colour_that_took_longest(page, stage, milliseconds, colour):
    stage.first_spans, start = [], 104
    for name, length in milliseconds:
        stage.first_spans.append([name, start, start := start + length / 1000, 0])
    open_at(page, stage)
    assert page.each(".job[data-job='1'] i", "e.className") == [colour]


def test_its_name_its_row_and_its_failure_open_a_job_within_a_phones_screen(page, stage):
    open_at(page, stage, **PHONE)
    ways = {".name[data-job='3']": 3, "#queue button": QUEUED, "#failures button": FAILED}
    for selector, number in ways.items():
        page.click(selector)
        assert page.text("#details h3") == name_of(number)
        (panel,) = page.boxes("#details")
        assert 0 <= panel["top"] < panel["bottom"] <= PHONE["height"]
        page.click("[data-close]")
        assert page.text("#details") == ""


def test_a_job_leads_to_its_neighbours(page, stage):
    open_at(page, stage)
    page.click("#failures button")
    assert "its data is at fault" in page.text("#details")
    for button, number in [(1, 3), (1, 2), (2, 3)]:
        page.click(f"#details button:nth-child({button})")
        assert page.text("#details h3") == name_of(number)
    page.driver.switch_to.active_element.send_keys("\ue00c")  # Escape
    assert page.text("#details") == ""


def test_a_phone_shows_where_names_differ_and_needs_no_tooltip(page, stage):
    open_at(page, stage, **PHONE)
    rooms, names = page.boxes(".name"), page.boxes(".name bdi")
    assert len(names) == 4
    for room, name in zip(rooms, names, strict=True):
        assert name["left"] < room["left"] < name["right"] <= room["right"]
    assert not any(page.each("html, section, td", "e.scrollWidth > e.clientWidth"))
    assert page.each("[title]:not(.job)") == []  # and a bar's says less than its details do


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_keeps_its_contrast_while_the_daemon_is_unreachable(page, stage, scheme):
    open_at(page, stage, scheme=scheme)
    page.click("#failures button")
    assert page.driver.execute_script(CONTRAST) >= 4.5
    stage.status = None
    page.wait_for("#health", "Unreachable")
    assert page.driver.execute_script(CONTRAST) >= 4.5
