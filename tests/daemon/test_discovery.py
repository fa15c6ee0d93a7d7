"""Reflection and health."""

import json
import shutil
import subprocess

import pytest
from client import ENGINE, HEALTH, REFLECTION, failure_of, status_name
from google.protobuf.descriptor import FieldDescriptor
from harness import UNSOUND_SECTOR, unsound_request

# What Curio's generated client has: number, name and type, with * for repeated.
CUZK_MESSAGES = {
    "SubmitProofRequest": "1 request_id string; 2 proof_kind ProofKind; 3 sector_size uint64; "
    "4 registered_proof uint64; 5 priority Priority; 10 vanilla_proof bytes; "
    "11 vanilla_proofs *bytes; 20 sector_number uint64; 21 miner_id uint64; 22 randomness bytes; "
    "23 partition_index uint32; 30 comm_r_old bytes; 31 comm_r_new bytes; 32 comm_d_new bytes",
    "SubmitProofResponse": "1 job_id string; 2 queue_position uint32; 3 assigned_gpu string",
    "AwaitProofRequest": "1 job_id string; 2 timeout_ms uint64",
    "AwaitProofResponse": "1 job_id string; 2 status Status; 3 proof bytes; "
    "4 error_message string; 10 queue_wait_ms uint64; 11 srs_load_ms uint64; "
    "12 synthesis_ms uint64; 13 gpu_compute_ms uint64; 14 total_ms uint64",
    "ProveRequest": "1 submit SubmitProofRequest",
    "ProveResponse": "1 result AwaitProofResponse",
    "CancelProofRequest": "1 job_id string",
    "CancelProofResponse": "1 was_running bool",
    "GetStatusResponse": "1 gpus *GPUStatus; 2 loaded_srs *SRSStatus; 3 queues *QueueStatus; "
    "4 total_proofs_completed uint64; 5 total_proofs_failed uint64; 6 uptime_seconds uint64; "
    "7 pinned_memory_bytes uint64; 8 pinned_memory_limit_bytes uint64",
    "GPUStatus": "1 ordinal uint32; 2 name string; 3 vram_total_bytes uint64; "
    "4 vram_free_bytes uint64; 5 current_job_id string; 6 current_proof_kind string",
    "SRSStatus": "1 circuit_id string; 2 tier Tier; 3 size_bytes uint64; 4 ref_count uint32",
    "QueueStatus": "1 proof_kind string; 2 pending uint32; 3 in_progress uint32",
    "PreloadSrsRequest": "1 circuit_id string",
    "PreloadSrsResponse": "1 already_loaded bool; 2 load_time_ms uint64",
    "EvictSrsRequest": "1 circuit_id string",
    "EvictSrsResponse": "1 was_loaded bool; 2 freed_bytes uint64",
    "GetMetricsResponse": "1 prometheus_text string",
}
CUZK_ENUMS = {
    "ProofKind": "PROOF_KIND_UNSPECIFIED POREP_SEAL_COMMIT SNAP_DEALS_UPDATE "
    "WINDOW_POST_PARTITION WINNING_POST",
    "Priority": "PRIORITY_UNSPECIFIED LOW NORMAL HIGH CRITICAL",
    "AwaitProofResponse.Status": "UNKNOWN COMPLETED FAILED CANCELLED TIMEOUT",
    "SRSStatus.Tier": "HOT WARM COLD",
}
SCALARS = {
    getattr(FieldDescriptor, f"TYPE_{name.upper()}"): name
    for name in ("string", "bytes", "bool", "uint32", "uint64")
}


def describe(field):
    named = field.message_type or field.enum_type
    repeated = getattr(field, "is_repeated", None)
    star = "*" * (field.label == field.LABEL_REPEATED if repeated is None else repeated)
    return f"{field.number} {field.name} {star}{named.name if named else SCALARS[field.type]}"


def reflect(daemon, *questions):
    return list(daemon.client.stream(f"{REFLECTION}/ServerReflectionInfo", *questions))


def test_schema_is_that_of_cuzk(daemon):
    pool = daemon.client.pool
    for name, fields in CUZK_MESSAGES.items():
        found = pool.FindMessageTypeByName(f"cuzk.v1.{name}").fields
        assert "; ".join(describe(field) for field in found if field.number < 100) == fields
    for name, values in CUZK_ENUMS.items():
        found = pool.FindEnumTypeByName(f"cuzk.v1.{name}").values
        assert [(value.number, value.name) for value in found] == list(enumerate(values.split()))


def test_reflection_lists_the_services(daemon):
    (reply,) = reflect(daemon, {"listServices": ""})
    names = [service.name for service in reply.list_services_response.service]
    assert names == [ENGINE, HEALTH, REFLECTION]


def test_reflection_finds_what_exists_and_nothing_else(daemon):
    known = [f"{ENGINE}.Prove", "cuzk.v1.SRSStatus.Tier", "cuzk.v1.ProveRequest.submit"]
    unknown = ["", "cuzk.v1", "cuzk.v1.Prove", f"{ENGINE}.", f"{ENGINE}.Prove.x", "cuzk.v1.Priorit"]
    questions = [{"fileContainingSymbol": symbol} for symbol in known + unknown]
    questions += [{"fileByFilename": name} for name in ("cuzk", "cuzk/v1/proving.proto")]
    codes = [reply.error_response.error_code for reply in reflect(daemon, *questions)]
    assert codes == [0] * len(known) + [5] * len(unknown) + [5, 0]


@pytest.mark.skipif(not shutil.which("grpcurl"), reason="grpcurl is not on PATH")
def test_grpcurl_needs_no_proto_file(daemon):
    command = ["grpcurl", "-plaintext", "-d", "@", daemon.address, f"{ENGINE}/Prove"]
    request = json.dumps(unsound_request())
    output = subprocess.run(command, input=request, capture_output=True, text=True, check=True)
    assert UNSOUND_SECTOR in json.loads(output.stdout)["result"]["errorMessage"]


def test_health_knows_the_daemon_and_its_service(daemon):
    for service in ("", ENGINE):
        assert status_name(daemon.client.call(f"{HEALTH}/Check", {"service": service})) == "SERVING"
    assert failure_of(daemon.client.start(f"{HEALTH}/Check", {"service": "x"}))[0] == "NOT_FOUND"
    watch = daemon.client.stream(f"{HEALTH}/Watch", {"service": "x"})
    assert status_name(next(watch)) == "SERVICE_UNKNOWN"
