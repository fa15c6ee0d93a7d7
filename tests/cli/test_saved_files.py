"""Request, C1 and proof files as editors, shells and other programs save them."""

import base64
import json

import pytest
from harness import REQUESTS, load_request
from programs import FAILED, GOLDEN, czk, czk_error, dev

PROOFS = GOLDEN / "proofs"
WPOST = (REQUESTS / "wpost-2k.json").read_text()
PROOF = (PROOFS / "wpost-2k.proof").read_bytes()


@pytest.fixture
def files(tmp_path):
    """The arguments that verify the reference's proof for a request with those contents."""

    def save(request, circuit="wpost-2k", proof=None):
        if isinstance(request, dict):
            request = json.dumps(request)
        paths = tmp_path / "request", tmp_path / "proof"
        paths[0].write_bytes(request if isinstance(request, bytes) else request.encode())
        paths[1].write_bytes(proof or (PROOFS / f"{circuit}.proof").read_bytes())
        return "verify", *paths, *dev(PROOFS)

    return save


def decoded(circuit, field):
    return base64.b64decode(load_request(circuit)["submit"][field])


@pytest.mark.parametrize(
    ("encoding", "newline"),
    [("utf-8", "\r\n"), ("utf-8", "\r"), ("utf-16-le", "\r\n"), ("utf-16-be", "\n")],
)
def test_a_byte_order_mark_and_any_line_ends(files, encoding, newline):
    text = "\ufeff" + WPOST.replace("\n", newline)
    assert czk(*files(text.encode(encoding))) == "valid\n"


def test_digests_in_hex(files):
    old, new, data = (decoded("snap-2k", f"comm{name}").hex() for name in ("ROld", "RNew", "DNew"))
    request = load_request("snap-2k", commROld=old, commRNew=f"0x{new}", commDNew=data.upper())
    assert czk(*files(request, "snap-2k")) == "valid\n"


@pytest.mark.parametrize("circuit", ["wpost-2k", "winning-2k", "snap-2k"])
def test_base64_in_lines_and_bincode_with_more_bytes(files, circuit):
    entries = map(base64.b64decode, load_request(circuit)["submit"]["vanillaProofs"])
    entries = [base64.encodebytes(entry + b"\xff" * 41).decode() for entry in entries]
    assert czk(*files(load_request(circuit, vanillaProofs=entries), circuit)) == "valid\n"


def test_numbers_that_went_through_floats(files):
    submit = load_request("porep-2k")["submit"]
    numbers = {"minerId": float(submit["minerId"]), "sectorNumber": f"{submit['sectorNumber']}0e-1"}
    assert czk(*files(load_request("porep-2k", **numbers), "porep-2k")) == "valid\n"


def test_a_bare_c1_as_go_orders_it(files):
    c1 = json.loads(base64.b64decode(json.loads(decoded("porep-2k", "vanillaProof"))["Phase1Out"]))
    bare = base64.b64encode(json.dumps(c1, sort_keys=True, indent="\t").encode()).decode()
    assert czk(*files(load_request("porep-2k", vanillaProof=bare), "porep-2k")) == "valid\n"


@pytest.mark.parametrize(
    "proof",
    [f"0x{PROOF.hex()}\n".encode(), PROOF.hex("\n", 30).upper().encode("utf-16")],
    ids=["0x", "lines"],
)
def test_a_proof_in_hex(files, proof):
    assert czk(*files(WPOST, proof=proof)) == "valid\n"


CID = "baga6ea4seaqao7s73y24kcutaosvacpdjgfe5pw76ooefnyqw4ynr3d2y6x2mpq"
C1 = decoded("porep-2k", "vanillaProof")
UNCLEAR = {
    "has zero bytes, as UTF-16 does": WPOST.encode("utf-16-le"),
    "starts as UTF-16 but is not": "\ufeff{\ud800}".encode("utf-16-le", "surrogatepass"),
    'unknown field "\u00e9\u20ac\U0001f600"': '{"submit":{"\u00e9\u20ac\U0001f600":1}}'.encode(
        "utf-16"
    ),
    "in line 3: a comma follows the last item": '{"submit": {\n"minerId": 1,\n}}',
    "a no-break space": '{"submit":\u00a0{}}',
    "curly quotes": "{\u201csubmit\u201d: {}}",
    "a Markdown fence": f"```json\n{WPOST}```",
    "commDNew is a CID": load_request("snap-2k", commDNew=CID),
    "minerId must be a whole number": load_request("wpost-2k", minerId=2.0**53),
    "it is the output of commit phase 1": C1,
    "with --c1, --miner-id and --sector-num": base64.b64decode(json.loads(C1)["Phase1Out"]),
}


@pytest.mark.parametrize("cause", UNCLEAR)
def test_what_cannot_be_taken_has_its_cause_named(files, cause):
    assert cause in czk_error(FAILED, *files(UNCLEAR[cause]))
