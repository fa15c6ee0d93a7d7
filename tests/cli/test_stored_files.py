"""What users stored with czk 0.1.0 works whole. That release wrote or accepted each file here."""

import json
import os
import shutil
import statistics
import tomllib

import pytest
from harness import CZK, clean_environment, dev_keys
from programs import DONE, GOLDEN, czk, run

STORED = GOLDEN / "stored-0.1.0"


def settings_of(text):
    tables = tomllib.loads(text).items()
    return {f"{table}.{key}": value for table, keys in tables for key, value in keys.items()}


@pytest.mark.parametrize("name", ["czk.toml", "printed.toml"])
def test_a_config_means_what_it_meant(tmp_path, name):
    meant = settings_of((STORED / "printed.toml").read_text())
    for key in ("password_file", "credentials", "tls_ca", "tls_cert", "tls_key"):
        (tmp_path / meant[f"cluster.{key}"]).touch()
    command = ["serve", "--print-config", "-c", STORED / name]
    result = run(CZK, command, DONE, cwd=tmp_path, env=clean_environment())
    assert settings_of(result.stdout).items() >= meant.items()
    log = [json.loads(line) for line in result.stderr.splitlines()]
    assert {line["level"] for line in log} == {"info"}
    without_effect = settings_of((STORED / name).read_text()).keys() - meant.keys()
    assert sum("has no effect" in line["message"] for line in log) == len(without_effect)


def test_a_digest_record_spares_the_hashing(tmp_path):
    """The record is of another key of that length, so only the record can give its digest."""
    record = STORED / "wpost-2k.params.digest"
    fields = dict(line.split() for line in record.read_text().splitlines())
    keys = shutil.copytree(dev_keys("wpost-2k"), tmp_path / "keys")
    (params,) = keys.glob("*.params")
    modified = int(fields["modified"].replace(".", ""))
    os.utime(params, ns=(modified, modified))
    shutil.copy(record, f"{params}.digest")
    command = ["params", "check", "--params", keys, "--dev-keys", "-c", os.devnull]
    variables = clean_environment() | {"XDG_CACHE_HOME": str(tmp_path)}
    assert fields["digest"] in czk(*command, env=variables)
    assert fields["digest"] not in czk(*command, "--again", env=variables)


@pytest.mark.parametrize("name", ["batch.json", "synth-only.json"])
def test_every_measure_and_condition_of_a_result_is_read(tmp_path, name):
    stored = json.loads((STORED / name).read_text())
    samples = stored["steps"]["wpost-2k"]["samples"]
    later = {"steps": {"wpost-2k": {"samples": dict.fromkeys(samples, (7, 8))}}}
    (tmp_path / "later.json").write_text(json.dumps(later))
    found = json.loads(czk("bench", "compare", STORED / name, tmp_path / "later.json", "--json"))

    means = {each["name"]: each["mean_a"] for each in found["measures"]}
    assert means == pytest.approx({key: statistics.mean(runs) for key, runs in samples.items()})
    assert {each["runs_a"] for each in found["measures"]} == {3}
    conditions = {key: stored[key] for key in ("commit", "card", "version", "command", "backend")}
    for table in ("options", "config"):
        conditions |= {f"{table}.{key}": value for key, value in stored.get(table, {}).items()}
    assert {key: found["conditions"][key][0] for key in conditions} == conditions


def test_a_result_compares_with_one_of_today(tmp_path):
    today = tmp_path / "today.json"
    today.write_text(czk("bench", "synth-only", "-t", "wpost-2k", "-i", 3, "--json"))
    found = json.loads(czk("bench", "compare", STORED / "synth-only.json", today, "--json"))
    assert found["conditions"]["commit"][0] == "627522aded4f"
    assert not [key for key in found["conditions"] if key.startswith("options.")]
    assert {"wall_ms", "witness_ms", "cpu_ms"} <= {each["name"] for each in found["measures"]}
