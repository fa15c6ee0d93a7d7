"""Help, exit statuses, and what a mistyped command line is told."""

import re
import shlex
from pathlib import Path

import pytest
from harness import CZK, REQUESTS, ROOT
from programs import DONE, FAILED, USAGE, czk, czk_error, run, shape_of

COMMANDS = re.findall(r"^  (?!help)(\w+) ", czk("--help"), re.MULTILINE)


def test_the_list_of_commands():
    assert {"circuit", "witness", "gen", "setup", "prove", "verify", "serve"} <= set(COMMANDS)
    assert czk_error(USAGE) == czk("help")


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(command):
    text = czk(command, "--help")
    assert text.startswith(f"Usage: czk {command} ")
    assert f"\nExample:\n  czk {command} " in text
    assert max(map(len, text.splitlines())) <= 100
    assert czk("help", command) == text


@pytest.mark.parametrize("subject", ["single", "batch", "synth-only", "kernels", "compare"])
def test_each_benchmark_has_help(subject):
    assert f"\n  {subject} " in czk("bench", "--help")
    text = czk("bench", subject, "--help")
    assert f"\nExample:\n  czk bench {subject} " in text
    assert max(map(len, text.splitlines())) <= 100


def test_the_manual_names_every_command():
    manual = (ROOT / "docs/commands.md").read_text()
    assert [command for command in COMMANDS if f"`czk {command}" not in manual] == []


@pytest.mark.parametrize("name", ["cuzk", "cuzk-daemon"])
def test_under_cuzks_names_it_is_the_daemon(tmp_path, name):
    (tmp_path / name).symlink_to(CZK)
    assert run(tmp_path / name, ["--help"], DONE).stdout == czk("serve", "--help")
    assert run(tmp_path / name, ["--version"], DONE).stdout == czk("--version")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("proof", 'unknown command "proof"'),
        ("help proof", 'unknown command "proof"'),
        ("params help fetsh", 'unknown command "fetsh"'),
        ("circuit", "circuit needs ID; see czk circuit --help"),
        ("circuit porep-1g", "porep-1g"),
        ("circuit porep-2k snap-2k", 'unexpected argument "snap-2k"'),
        ("circuit porep-2k --fast", "unknown option --fast"),
        ("gen seal 5", "seal"),
        ("gen porep five", "REGISTERED_PROOF must be a whole number"),
        ("gen porep 13", "ynthetic"),
        ("gen porep 5 --seed -1", "--seed must be a whole number"),
        ("gen porep 5 --seed 18446744073709551616", "--seed must be a whole number"),
        ("gen porep 5 --sectors 2", "only for wpost"),
        ("gen wpost 10 --sectors 0", "--sectors must be a whole number from 1"),
        ("setup wpost-2k", "needs --params DIR"),
        ("setup wpost-2k --params keys --prepared-cache cache", "needs --prepared"),
        ("params", "needs an action"),
        ("params prepare wpost-1g", "wpost-1g"),
        ("setup wpost-2k --params", "--params needs DIR"),
        ("setup wpost-2k --params ''", "--params needs DIR"),
        ("setup wpost-2k --params keys --backend gpu", 'unknown backend "gpu"'),
        ("prove request proof --blinding 1 2", "needs --dev-keys"),
        ("prove request proof --blinding 1 --dev-keys", "--blinding needs R S"),
        ("prove request proof --dev-keys=yes", "takes no value"),
        ("prove request proof -a unix://absent.sock --backend cpu", "the daemon chooses"),
        ("preload wpost-1g -a unix://absent", "wpost-1g"),
        ("cancel -a unix://absent", "cancel needs JOB"),
        ("status -a nowhere", "is not an address"),
        ("bench fast", "needs a subject"),
        ("bench batch -a unix://absent -t wpost-2k -c 0", "--count must be a whole number from 1"),
        ("bench batch -a unix://absent -t wpost-2k -j 0", "--concurrency must be"),
        ("bench synth-only", "say what to prove"),
        ("bench synth-only -t post", 'unknown type "post"'),
        ("bench synth-only -t wpost-2k --registered-proof 13", "another sector size"),
        ("bench synth-only -t wpost-2k --partition 1", "--partition must be"),
        ("bench synth-only -t wpost-2k --miner-id 5", "need --c1 or --vanilla"),
        ("bench synth-only -t snap-2k --sectors 1", "only for wpost"),
        ("bench synth-only -t wpost --c1 file", "take --vanilla"),
        ("bench synth-only -t wpost --request file", "takes no --type"),
        ("bench synth-only --c1 file --seed 1", "for generated input"),
        ("bench synth-only -t wpost --vanilla file --randomness 0x12", "64 hex digits"),
        ("memmon czk", "PID must be"),
        ("memmon 1 --interval 0", "at least 1ms"),
        ("memmon 1 --duration long", "--duration"),
        ("verify request", "verify needs REQUEST PROOF"),
    ],
)
def test_wrong_usage_is_named_and_does_nothing(tmp_path, line, words):
    assert words in czk_error(USAGE, *shlex.split(line), cwd=tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_partition_that_the_request_lacks():
    error = czk_error(USAGE, "witness", REQUESTS / "wpost-2k.json", "--partition=1")
    assert "no partition 1" in error


def test_options_may_come_anywhere():
    expected = czk("gen", "winning", 0, "--seed", 7)
    assert czk("gen", "--seed=7", "--", "winning", 0) == expected
    assert czk("gen", "winning", 0) != expected


def test_a_result_is_a_line_of_json():
    line = czk("circuit", "wpost-2k")
    assert line == str(shape_of("wpost-2k")).replace("'", '"').replace(" ", "") + "\n"


def test_a_result_that_cannot_be_written_is_a_failure():
    with Path("/dev/full").open("w") as full:
        assert "standard output" in czk_error(FAILED, "gen", "winning", 0, stdout=full)
