"""/timeline, /trace and the page's files. tests/page has the page in a browser."""

import itertools
import json
import time
from collections import Counter

import pytest
from harness import ROOT, Daemon, dev_keys, http_get, load_request, wait_until
from jobs import WINDOW, WINNING, expect_proofs, submit, timing_lines, wait_for_states

WORK = {"witness", "batch_add", "tail_msm", "b_g2_msm", "rows", "ntt", "msm_h"}
ODD_ID = 'a "quoted" \\ id\n</script> \u00e9'


def get(daemon, path):
    response, body = http_get(daemon.status_address, path)
    assert response.status == 200
    return json.loads(body)


def jobs(daemon, query=""):
    return {job["job_id"]: job for job in get(daemon, f"/timeline{query}")["jobs"]}


def interrupt_a_proof(daemon, slow, urgent):
    """Gives the two ids if the urgent job came early enough to pause the other."""

    def is_under_way():
        return any(stage in WORK for stage, *_ in jobs(daemon)[slow]["spans"])

    submit(daemon, WINDOW, slow)
    wait_until(is_under_way, "a running job's phases")
    with daemon.gpus_paused():
        submit(daemon, WINNING, urgent)
        wait_for_states(daemon, **{urgent: "proving"})
    expect_proofs(daemon, slow, urgent)
    return any(stage == "paused" for stage, *_ in jobs(daemon)[slow]["spans"]) and (slow, urgent)


@pytest.fixture(scope="module")
def story():
    """A daemon that has paused one job for another, and then failed one. It is on the CPU, since a
    GPU ends so small a proof before anything can interrupt it."""
    config = {"gpus.cpu_fallback": False}
    with Daemon(dev_keys(WINDOW, WINNING), config, backend="cpu") as daemon:
        daemon.wait_for_log(f"{WINNING} key is warm")
        pairs = ((f"slow{attempt}", f"urgent{attempt}") for attempt in itertools.count())
        slow, urgent = wait_until(lambda: interrupt_a_proof(daemon, *next(pairs)), "a pause")
        sent = time.time()
        failed = daemon.client.prove(
            load_request("porep-2k", requestId=ODD_ID, vanillaProof="e30=")
        )
        yield daemon, slow, urgent, failed.error_message, (sent, time.time())


def test_a_paused_job_does_no_work_until_the_urgent_one_is_done(story):
    daemon, slow, urgent, *_ = story
    known = jobs(daemon)
    work = [(start, end) for stage, start, end, _ in known[urgent]["spans"] if stage in WORK]
    spans = known[slow]["spans"]
    pause = next(i for i, (stage, *_) in enumerate(spans) if stage == "paused")
    assert known[urgent]["spans"][0][1] < spans[pause][1]
    assert work[-1][0] < spans[pause][2]
    assert any(stage in WORK for stage, *_ in spans[:pause])


def test_spans_have_no_gaps_and_add_up_to_the_timing_line(story):
    daemon, *ids, _, _ = story
    for job_id in ids:
        spans, line = jobs(daemon)[job_id]["spans"], timing_lines(daemon)[job_id]
        assert all(one[2] == following[1] for one, following in itertools.pairwise(spans))
        totals = Counter()
        for stage, start, end, _ in spans:
            totals["device_wait" if stage == "paused" else stage] += (end - start) * 1000
        for stage in (*WORK, "device_wait"):
            margin = 5 + int(line["key_stream_ms"])
            assert totals[stage] == pytest.approx(int(line[f"{stage}_ms"]), abs=margin), stage


def test_a_failure_has_its_cause_and_its_time(story):
    daemon, _, _, message, (sent, answered) = story
    timeline = get(daemon, "/timeline")
    (failure,) = timeline["failures"]
    assert message
    assert (failure["job_id"], failure["message"], failure["worker_id"]) == (ODD_ID, message, None)
    assert failure["at"] == jobs(daemon)[ODD_ID]["spans"][-1][2]
    # The daemon reads its two clocks one after the other, and may be held up between them.
    assert sent - 60 < timeline["started_unix_secs"] + failure["at"] < answered + 60


def test_since_leaves_out_jobs_that_had_ended(story):
    daemon = story[0]
    arrival = jobs(daemon)[ODD_ID]["spans"][0][1]
    assert list(jobs(daemon, f"?since={arrival}")) == [ODD_ID]
    assert jobs(daemon, "?since=1e9") == {}
    assert {event["ph"] for event in get(daemon, "/trace?since=1e9")["traceEvents"]} == {"M", "i"}


@pytest.mark.parametrize("query", ["since=", "since=soon", "since=nan", "since=1&x=2", "until=1"])
def test_a_bad_query_is_named(story, query):
    response, body = http_get(story[0].status_address, f"/timeline?{query}")
    assert response.status == 400
    assert b"since=SECONDS" in body


def test_the_trace_is_the_same_timeline(story):
    daemon = story[0]
    events = get(daemon, "/trace")["traceEvents"]
    names = {(e["pid"], e["tid"]): e["args"]["name"] for e in events if e["ph"] == "M"}
    slices = [e for e in events if e["ph"] == "X"]
    for job_id, job in jobs(daemon).items():
        whole, *stages = (e for e in slices if names[e["pid"], e["tid"]] == job_id)
        assert names[whole["pid"], 0] == ("no GPU" if job_id == ODD_ID else "GPU 0")
        assert whole["args"]["state"] == job["state"]
        assert [e["name"] for e in stages] == [stage for stage, *_ in job["spans"]]
        starts = [start * 1e6 for _, start, *_ in job["spans"]]
        assert [e["ts"] for e in stages] == pytest.approx(starts, abs=1.01)
        # A viewer drops slices that overlap without nesting.
        ends = [e["ts"] + e["dur"] for e in stages]
        assert [whole["ts"], *ends] == [*(e["ts"] for e in stages), whole["ts"] + whole["dur"]]


def test_a_long_answer_arrives_whole(start):
    daemon = start()
    ids = [f"{number:01000}" for number in range(520)]
    for job_id in ids:
        daemon.client.prove({"submit": {"requestId": job_id, "proofKind": 1}})
    timeline = get(daemon, "/timeline")
    assert [job["job_id"] for job in timeline["jobs"]] == ids[-512:]
    assert [failure["job_id"] for failure in timeline["failures"]] == ids[:-33:-1]
    assert 0 < timeline["whole_since"] < timeline["jobs"][0]["spans"][0][1]


def test_the_page_is_in_the_program_and_may_load_nothing_else(story):
    for file in (ROOT / "src/rpc/page").iterdir():
        path = "/" + file.name.removesuffix("index.html")
        response, body = http_get(story[0].status_address, path)
        assert body == file.read_bytes()
        policy = response.getheader("Content-Security-Policy")
        assert policy.startswith("default-src 'none';")
        assert not any(word in policy for word in ("unsafe", "*", ":"))
        assert response.getheader("Access-Control-Allow-Origin") is None
