"""Request files: protobuf's JSON form, in all its spellings."""

import json
import re

import pytest
from harness import REQUESTS, load_request
from programs import FAILED, czk, czk_error, golden_lines, write_request

GOLDEN_WITNESS = next(w for w in golden_lines("witnesses.jsonl") if w["request"] == "wpost-2k.json")


def fingerprint(path, **options):
    return json.loads(czk("witness", path, **options))["fingerprint"]


def url_safe(text):
    return text.replace("+", "-").replace("/", "_").rstrip("=")


def test_the_other_spellings_mean_the_same(tmp_path):
    submit = load_request("wpost-2k")["submit"]
    submit |= {
        "proofKind": 3,
        "priority": "HIGH",
        "requestId": "wdpost-\N{SNOWMAN}",
        "minerId": int(submit["minerId"]),
        "partitionIndex": "0",
        "commROld": None,
        "randomness": url_safe(submit["randomness"]),
        "vanillaProofs": [url_safe(entry) for entry in submit["vanillaProofs"]],
    }
    renamed = {re.sub("([A-Z])", r"_\1", key).lower(): submit[key] for key in reversed(submit)}
    path = write_request(tmp_path / "request", {"submit": renamed})
    assert fingerprint(path) == GOLDEN_WITNESS["fingerprint"]


def test_a_request_may_come_through_a_pipe():
    text = (REQUESTS / "wpost-2k.json").read_text()
    assert fingerprint("/dev/stdin", input=text) == GOLDEN_WITNESS["fingerprint"]


def test_gen_prints_the_fields_that_the_reference_prints():
    submit = json.loads(czk("gen", "wpost", 10, "--sectors", 1, "--partition", 3))["submit"]
    assert submit.pop("partitionIndex") == 3
    golden = load_request("wpost-2k-padded")["submit"]
    assert [(k, type(v)) for k, v in submit.items()] == [(k, type(v)) for k, v in golden.items()]
    assert list(map(len, submit["vanillaProofs"])) == list(map(len, golden["vanillaProofs"]))


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"proofKind": "WINDOW"}, "proofKind must be POREP_SEAL_COMMIT, "),
        ({"proofKind": 5}, 'or WINNING_POST, not "5"'),
        ({"proofKind": None}, "proofKind is missing"),
        ({"minerId": -1}, 'minerId must be a whole number below 2^64, not "-1"'),
        ({"minerId": 2**64}, "minerId must be a whole number"),
        ({"minerId": "1\0"}, "minerId must be a whole number"),
        ({"minerId": 1.5}, "minerId must be a whole number"),
        ({"minerId": True}, "minerId must be a number"),
        ({"minerId": {}}, "minerId must be a number"),
        ({"miner_id": 1}, "minerId is given twice"),
        ({"minerID": 1}, 'unknown field "minerID"'),
        ({"partitionIndex": 2**32}, "below 2^32"),
        ({"randomness": 7}, "randomness must be a base64 string"),
        ({"randomness": ["AAAA"]}, "randomness must be a base64 string"),
        ({"randomness": "AA=A"}, "randomness is not base64, at character 2"),
        ({"randomness": "AAAAA"}, "randomness is not base64: it has 5 digits"),
        ({"randomness": "AAAA"}, "randomness"),
        ({"vanillaProofs": "AAAA"}, "vanillaProofs must be a list"),
        ({"vanillaProofs": [None]}, "vanillaProofs must be a list"),
        ({"vanillaProofs": [[]]}, "vanillaProofs must be a list"),
        ({"vanillaProofs": ["AAAA", "AA A"]}, "vanillaProofs[1] is not base64"),
    ],
)
def test_a_bad_field_is_named(tmp_path, fields, words):
    path = write_request(tmp_path / "bad.json", load_request("wpost-2k", **fields))
    error = czk_error(FAILED, "witness", path)
    assert f"{path}: " in error
    assert words in error


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "not JSON, at byte 0"),
        ('{"submit": {"minerId": 1', "not JSON, at byte 24"),
        ('{"submit": {}} {}', "not JSON"),
        ("[]", 'has the form {"submit"'),
        ("7", 'has the form {"submit"'),
        ('{"proofKind": 1}', 'has the form {"submit"'),
        ('{"submit": null}', 'has the form {"submit"'),
        ("{}", "proofKind is missing"),
    ],
)
def test_what_is_no_request_is_refused(tmp_path, text, words):
    assert words in czk_error(FAILED, "witness", write_request(tmp_path / "bad.json", text))


def test_a_file_that_cannot_be_read_is_named(tmp_path):
    assert f"{tmp_path}/absent: No such file" in czk_error(FAILED, "witness", tmp_path / "absent")
    assert f"{tmp_path}: Is a directory" in czk_error(FAILED, "witness", tmp_path)
