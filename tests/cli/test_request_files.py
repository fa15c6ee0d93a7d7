"""Request files: protobuf's JSON form, in all its spellings."""

import base64
import json
import re

import pytest
from harness import REQUESTS, load_request
from programs import FAILED, USAGE, czk, czk_error, golden_lines, write_request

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
        ({"vanillaProofs": [None]}, "vanillaProofs[0] is not a string"),
        ({"vanillaProofs": [[]]}, "vanillaProofs[0] is not a string"),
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
        ("", "it is empty"),
        ('{"submit": {"minerId": 1', "at byte 24, in line 1: it is not JSON"),
        ('{"submit": {}} {}', "not JSON"),
        ("[]", 'has the form {"submit"'),
        ("7", 'has the form {"submit"'),
        ('{"proofKind": 1}', 'has the form {"submit"'),
        ('{"submit": null}', 'has the form {"submit"'),
        ('{"submit": {}}', "proofKind is missing"),
    ],
)
def test_what_is_no_request_is_refused(tmp_path, text, words):
    assert words in czk_error(FAILED, "witness", write_request(tmp_path / "bad.json", text))


def test_a_file_that_cannot_be_read_is_named(tmp_path):
    assert f"{tmp_path}/absent: No such file" in czk_error(FAILED, "witness", tmp_path / "absent")
    assert f"{tmp_path}: Is a directory" in czk_error(FAILED, "witness", tmp_path)


@pytest.mark.parametrize("registered_proof", [5, 8])
def test_a_sector_with_deals_has_other_data_at_its_challenges(tmp_path, registered_proof):
    def leaves(request):
        wrapper = json.loads(base64.b64decode(json.loads(request)["submit"]["vanillaProof"]))
        phase1 = json.loads(base64.b64decode(wrapper["Phase1Out"]))
        (partitions,) = phase1["vanilla_proofs"].values()
        paths = [proof["comm_d_proofs"]["data"]["Single"] for part in partitions for proof in part]
        return [bytes(path["leaf"]) for path in paths]

    request = czk("gen", "porep", registered_proof, "--deals")
    found = leaves(request)
    assert bytes(32) not in found
    assert len(set(found)) >= 0.9 * len(found)
    if registered_proof == 5:
        assert set(leaves(czk("gen", "porep", 5))) == {bytes(32)}
        czk("witness", write_request(tmp_path / "request", request))


@pytest.mark.parametrize("miner", ["f0{}", "t0{}", "{}"])
def test_a_c2_input_file_gives_its_own_sector_and_miner(tmp_path, miner):
    submit = load_request("porep-2k")["submit"]
    wrapper = json.loads(base64.b64decode(submit["vanillaProof"]))
    name = miner.format(submit["minerId"])
    wrapper |= {"SectorNum": int(submit["sectorNumber"]), "Miner": name}
    words = "bench", "synth-only", "--c1", write_request(tmp_path / "c2.json", wrapper)
    czk(*words)
    assert "of miner 77 and" in czk_error(FAILED, *words, "--miner-id", miner.format(77))
    assert "such as f01001" in czk_error(USAGE, *words, "--miner-id", "f1abc")
    write_request(tmp_path / "c2.json", wrapper | {"Miner": "f3xyz"})
    assert "Miner must be a miner such as" in czk_error(FAILED, *words)
