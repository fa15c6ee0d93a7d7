"""The name cuzk-bench, and the benchmarks' input files. A stand-in daemon keeps what it is sent,
and answers as cuzk does, with none of czk's fields."""

import base64
import json
import re
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from client import ENGINE, PATIENCE
from google.protobuf import json_format
from harness import CZK, Daemon, dev_keys, load_request, verifies
from programs import DONE, FAILED, USAGE, czk, czk_error, run

BOM = b"\xef\xbb\xbf"
TIMES = {"queue_wait_ms": 1, "srs_load_ms": 2, "synthesis_ms": 3, "gpu_compute_ms": 4}


@pytest.fixture(scope="module")
def daemon():
    with Daemon(dev_keys("wpost-2k")) as started:
        yield started


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    link = tmp_path_factory.mktemp("bin") / "cuzk-bench"
    link.symlink_to(CZK)
    return link


class StandIn:
    def __init__(self, codec, address):
        self.codec = codec
        self.address = address
        self.jobs = []
        self.lock = threading.Lock()
        self.answer = lambda number, context: {}

    def prove(self, packed, context):
        request = self.codec.message("Prove", None).FromString(packed)
        with self.lock:
            self.jobs.append(request.submit)
            number = len(self.jobs)
        result = {"status": "COMPLETED", "total_ms": 10} | TIMES | self.answer(number, context)
        reply = json_format.ParseDict({"result": result}, self.codec.unpack("Prove", b""))
        return reply.SerializeToString()


@pytest.fixture
def stand_in(daemon):
    with tempfile.TemporaryDirectory(prefix="czk-") as folder:
        made = StandIn(daemon.client, f"unix://{folder}/rpc.sock")
        methods = {"Prove": made.prove, "GetStatus": lambda *_: b""}
        handlers = {name: grpc.unary_unary_rpc_method_handler(f) for name, f in methods.items()}
        server = grpc.server(
            ThreadPoolExecutor(8), [grpc.method_handlers_generic_handler(ENGINE, handlers)]
        )
        server.add_insecure_port(made.address)
        server.start()
        yield made
        server.stop(None).wait()


@pytest.fixture
def send(program, stand_in, tmp_path):
    """send(flag, contents, *words) gives the job that `single` makes of that file."""

    def send_file(flag, contents, *words):
        (tmp_path / "input").write_bytes(contents)
        run(program, ["-a", stand_in.address, "single", flag, tmp_path / "input", *words], DONE)
        return stand_in.jobs[-1]

    return send_file


def as_hex(field):
    return base64.b64decode(field).hex()


def test_a_real_proof_from_its_files_and_flags(program, daemon, tmp_path):
    request = load_request("wpost-2k")
    job = request["submit"]
    (tmp_path / "v.json").write_text(json.dumps(job["vanillaProofs"]))
    words = ["--log-level", "warn", "single", "-t", "window-post", "--vanilla", tmp_path / "v.json"]
    words += ["--registered-proof=10", "--miner-id", job["minerId"], f"--addr={daemon.address}"]
    text = run(program, [*words, "--randomness", as_hex(job["randomness"])], DONE).stdout
    block = re.search(
        r"^=== Proof Result ===\nstatus:    COMPLETED\njob_id:    \S+\n"
        r"timings:   total=(\d+) ms \(queue=\d+ ms, srs=\d+ ms, synth=\d+ ms, gpu=\d+ ms\)\n"
        r"wall time: (\d+) ms\nproof:     192 bytes \(hex: (\w+)\)\n\Z",
        text,
        re.MULTILINE,
    )
    assert 0 < int(block[1]) <= int(block[2])
    assert verifies(request, bytes.fromhex(block[3]), daemon.params)


def test_status_metrics_and_preload(program, daemon):
    def output(*words):
        return run(program, ["-a", daemon.address, *words], DONE).stdout

    assert "\nproofs failed:    0\n" in output("status")
    assert "# TYPE cuzk_" in output("metrics")
    output("preload", "--circuit-id", "wpost-2k")
    assert output("preload", "-c", "wpost-2k") == "wpost-2k already loaded\n"


@pytest.mark.parametrize(
    ("kind", "flag", "names"),
    [
        (1, "--c1", "porep porep-c2 seal-commit"),
        (2, "--vanilla", "snap snap-deals update"),
        (3, "--vanilla", "wpost window-post windowpost"),
        (4, "--vanilla", "winning winning-post winningpost"),
    ],
)
def test_types_and_defaults(send, kind, flag, names):
    for name in names.split():
        job = send(flag, b'{"Phase1Out":""}' if kind == 1 else b"[]", "-t", name)
        assert (job.proof_kind, job.sector_number, job.miner_id) == (kind, 1, 1000)
        assert (job.sector_size, job.priority, job.registered_proof) == (32 << 30, 0, 0)
        assert (job.randomness, job.partition_index, job.comm_r_old) == (bytes(32), 0, b"")


def test_numbers_and_hex(send):
    old, new, data = (bytes(range(first, first + 32)) for first in (0xA0, 0xC0, 0xE0))
    words = ["--comm-r-old", old.hex(), "--comm-r-new", f"0x{new.hex()}", "--partition", 7]
    words += ["--comm-d-new", f"0X{data.hex().upper()}", "--sector-num", 2**64 - 1]
    job = send("--vanilla", b"[]", "-t", "snap-8m", *words)
    assert (job.comm_r_old, job.comm_r_new, job.comm_d_new) == (old, new, data)
    assert (job.partition_index, job.sector_number, job.registered_proof) == (7, 2**64 - 1, 1)


@pytest.mark.parametrize(
    "contents",
    [b'["AAEC","/w=="]', BOM + b'[\r\n "AAEC",\r\n "\\/w"]\r\n', '["AAEC","/w"]'.encode("utf-16")],
)
def test_a_list_of_proofs(send, contents):
    assert list(send("--vanilla", contents, "-t", "wpost").vanilla_proofs) == [b"\0\1\2", b"\xff"]


@pytest.mark.parametrize("sector", [ord("["), 0xBFBBEF, 0x5BFEFF])
def test_a_raw_proof_that_starts_like_text(send, sector):
    proof = sector.to_bytes(8, "little") + b"rest"
    assert list(send("--vanilla", proof, "-t", "wpost").vanilla_proofs) == [proof]


def test_a_c1_file_wrapped_or_bare(send, program, tmp_path):
    job = load_request("porep-2k")["submit"]
    wrapped = base64.b64decode(job["vanillaProof"])
    bare = base64.b64decode(json.loads(wrapped)["Phase1Out"])
    assert send("--c1", BOM + wrapped).vanilla_proof == wrapped
    assert send("--c1", wrapped.decode().encode("utf-16")).vanilla_proof == wrapped
    sent = json.loads(send("--c1", BOM + bare).vanilla_proof)
    assert base64.b64decode(sent["Phase1Out"]) == bare

    words = ["synth-only", "--c1", tmp_path / "input", "--miner-id", job["minerId"]]
    assert "sector 1 " in run(program, words, FAILED).stderr
    assert "porep-2k" in run(program, [*words, "--sector-num", job["sectorNumber"]], DONE).stdout


@pytest.mark.parametrize(
    ("flag", "contents", "words"),
    [
        ("--c1", b"", "neither Phase1Out nor vanilla_proofs"),
        ("--c1", b'{"submit": {}}', "--request"),
        ("--c1", '{"Phase1Out": ""}'.encode("utf-16-le"), "UTF-16"),
        ("--vanilla", b"", "empty"),
        ("--vanilla", b'["AAEC",', "not JSON"),
        ("--vanilla", b"{}", "must be a list"),
        ("--vanilla", b'["AAEC", [1]]', "[1] is not a string"),
        ("--vanilla", b'["AA!C"]', "[0] is not base64"),
    ],
)
def test_a_bad_file_is_named(tmp_path, flag, contents, words):
    (tmp_path / "input").write_bytes(contents)
    kind = "porep" if flag == "--c1" else "wpost"
    error = czk_error(FAILED, "bench", "synth-only", "-t", kind, flag, tmp_path / "input")
    assert f"{tmp_path / 'input'}: " in error
    assert words in error


def test_a_request_file_with_a_mark(send):
    job = send("--request", BOM + json.dumps(load_request("wpost-2k", priority="LOW")).encode())
    assert (job.proof_kind, job.priority, len(job.vanilla_proofs)) == (3, 1, 2)


def test_a_long_proof_is_cut(program, stand_in):
    proof = bytes(range(192)) * 2
    stand_in.answer = lambda *_: {"proof": base64.b64encode(proof).decode()}
    text = run(program, ["single", "-t", "wpost-2k", "-a", stand_in.address], DONE).stdout
    assert "timings:   total=10 ms (queue=1 ms, srs=2 ms, synth=3 ms, gpu=4 ms)\n" in text
    assert text.endswith(f"proof:     384 bytes (hex: {proof[:128].hex()}...)\n")


def test_a_batch_counts_failures_and_goes_on(program, stand_in):
    def answer(number, context):
        if number == 1:
            context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, "the queue is full")
        failed = {"status": "FAILED", "error_message": "bad\x1b[2J"}
        return failed if number == 2 else {"gpu_compute_ms": 1000 * number}

    stand_in.answer = answer
    result = run(program, ["-a", stand_in.address, "batch", "-t", "wpost-2k", "-c4"], FAILED)
    assert len(stand_in.jobs) == len({job.request_id for job in stand_in.jobs}) == 4
    summary = result.stdout.partition("=== Batch Summary ===\n")[2].splitlines()
    assert summary[0].startswith("total time:    ")
    assert summary[1:3] == ["completed:     2", "failed:        2"]
    assert summary[4] == "prove time:    avg=3.500s min=3.000s max=4.000s"
    assert "the queue is full" in result.stderr
    assert "bad?[2J" in result.stderr


def test_concurrency_percentiles_and_throughput(stand_in):
    together = threading.Barrier(4, timeout=PATIENCE)

    def answer(number, _context):
        together.wait()
        return {"stages": [{"name": "ntt", "microseconds": 1000 * (101 - number)}]}

    stand_in.answer = answer
    words = ["-t", "wpost-2k", "-c", 100, "-j", 4, "--warm-up", 0, "--json"]
    step = json.loads(czk("bench", "batch", "-a", stand_in.address, *words))["steps"]["wpost-2k"]
    expected = {"min": 1, "mean": 50.5, "p50": 50, "p90": 90, "p99": 99, "max": 100}
    assert step["summary"]["ntt_ms"] == expected
    assert step["proofs_per_minute"] == pytest.approx(100 * 60 / step["seconds"], rel=1e-3)
    assert sum(step["samples"]["wall_ms"]) <= 4 * 1000 * step["seconds"]


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("gen-vanilla window-post --sealed x", "czk gen"),
        ("pce-bench --c1 x", "czk bench synth-only"),
        ("pce-pipeline --c1 x -n 3", "czk bench batch"),
        ("slotted-bench --c1 x", "czk bench compare"),
        ("prove", "cuzk-bench --help"),
        ("", "cuzk-bench --help"),
        ("--log-level loud synth-only", "--log-level"),
    ],
)
def test_what_is_retired_or_wrong_gets_advice(program, line, advice):
    assert advice in run(program, line.split(), USAGE).stderr


def test_help_and_version(program):
    assert "http://127.0.0.1:9820" in run(program, ["--help"], DONE).stdout
    assert run(program, ["help", "batch"], DONE).stdout == czk("bench", "batch", "--help")
    assert run(program, ["--version"], DONE).stdout == czk("--version")
