"""czk outside the checkout, from `make install` and from its package. Run by `make test-install`.

Everything goes into temporary folders, and the package's scripts are not run.
"""

import re
import shlex
import shutil
import subprocess
import tomllib

import pytest
from harness import CZK, REQUESTS, ROOT, Daemon, clean_environment, dev_keys
from programs import DONE, czk, dev, run

NAMES = ["cuzk", "cuzk-daemon", "cuzk-bench"]
CONFIG = ROOT / "contrib/czk.toml"


def make(*arguments):
    """Without building: the program under test is there."""
    command = ["-s", "-C", ROOT, "--assume-old=all", f"BUILD={CZK.parent}", *arguments]
    return run("make", command, DONE, env=clean_environment() | {"MAKEFLAGS": ""})


@pytest.fixture(scope="module")
def packages():
    return make("package").stdout.splitlines()[-2:]


@pytest.fixture(scope="module")
def package(packages):
    return packages[1]


@pytest.fixture(scope="module", params=["make install", "package", "tarball"])
def prefix(request, tmp_path_factory):
    stage = tmp_path_factory.mktemp("stage")
    if request.param == "package":
        subprocess.run(["dpkg-deb", "-x", request.getfixturevalue("package"), stage], check=True)
        return stage / "usr", "/usr"
    if request.param == "tarball":
        subprocess.run(
            ["tar", "-xf", request.getfixturevalue("packages")[0], "-C", stage], check=True
        )
        return stage, "/usr/local"
    make("install", f"DESTDIR={stage}", "PREFIX=/usr/local")
    return stage / "usr/local", "/usr/local"


def test_the_services_command_proves_sealed_sectors(prefix, tmp_path, monkeypatch):
    folder, installed_as = prefix
    monkeypatch.chdir(tmp_path)
    unit = (folder / "lib/systemd/system/czk.service").read_text()
    program, *words = shlex.split(re.search("^ExecStart=(.*)", unit, re.MULTILINE)[1])
    assert program == f"{installed_as}/bin/czk"
    program, keys = folder / "bin/czk", dev_keys("wpost-2k")
    shutil.copy(REQUESTS / "wpost-2k.json", "request")
    with Daemon(keys, program=[program, *words]) as daemon:
        run(program, ["prove", "request", "proof", "-a", daemon.address, *dev(keys)], DONE)
    czk("verify", "request", "proof", *dev(keys))


def test_a_pools_unit_and_server_config(prefix):
    folder, installed_as = prefix
    unit = (folder / "lib/systemd/system/czk-worker.service").read_text()
    assert f"\nExecStart={installed_as}/bin/czk worker\n" in unit
    unit = (folder / "lib/systemd/system/czk-lotus-worker@.service").read_text()
    assert f"\nExecStart={installed_as}/bin/czk lotus-worker $FLAGS\n" in unit
    assert "czk.socket" not in unit
    assert (folder / "share/doc/czk/examples/nats/accounts.conf").is_file()


def test_cuzks_names_and_their_manual(prefix):
    folder, _ = prefix
    for name in NAMES:
        assert (folder / "bin" / name).resolve() == folder / "bin/czk"
        assert next((folder / "share/man/man1").glob(f"{name}.1*")).is_file()
    assert run(folder / "bin/cuzk", ["--help"], DONE).stdout == czk("serve", "--help")
    assert (folder / "share/doc/czk/docs/errors.md").is_file()


def test_the_package_declares_its_libraries_and_its_config(package):
    depends = run("dpkg-deb", ["--field", package, "Depends"], DONE).stdout
    needed = re.findall(
        r"NEEDED\s+(lib[\w+-]+?)(?:-2\.1)?\.so", run("objdump", ["-p", CZK], DONE).stdout
    )
    part_of = {
        "libm": "libc",
        "libcrypto": "libssl",
        "libgcc_s": "libstdc++",
        "libevent_core": "libevent",
    }
    for library in {*needed, "libcurl"} - {"libnats"}:
        assert part_of.get(library, library).replace("_", "-") in depends
    assert run("dpkg-deb", ["--info", package, "conffiles"], DONE).stdout == "/etc/czk/czk.toml\n"
    listing = run("dpkg-deb", ["--contents", package], DONE).stdout.splitlines()
    assert any(line.endswith(" ./etc/czk/czk.toml") for line in listing)
    assert all(line.split()[1] == "root/root" for line in listing)


def test_the_package_brings_its_own_nats_client(package, tmp_path):
    subprocess.run(["dpkg-deb", "-x", package, tmp_path], check=True)
    found = re.findall(r"libnats\S* => (\S+)", run("ldd", [tmp_path / "usr/bin/czk"], DONE).stdout)
    assert [path for path in found if not path.startswith(str(tmp_path))] == []


def test_installing_again_keeps_the_config_and_a_real_cuzk(tmp_path):
    own = [tmp_path / "etc/czk/czk.toml", tmp_path / "usr/local/bin/cuzk"]
    for file in own:
        file.parent.mkdir(parents=True)
        file.write_text("mine")
    for _ in range(2):
        result = make("install", f"DESTDIR={tmp_path}", "PREFIX=/usr/local")
        assert re.findall(r"Leaving (\S+),", result.stderr) == [str(own[1])]
    assert [file.read_text() for file in own] == ["mine", "mine"]


def test_a_private_prefix_gets_everything_and_nothing_else_is_touched(tmp_path):
    make("install", f"DESTDIR={tmp_path}", "PREFIX=/opt/czk")
    assert [folder.name for folder in tmp_path.iterdir()] == ["opt"]
    assert (tmp_path / "opt/czk/share/doc/czk/examples/czk.toml").is_file()


def test_the_configs_comments_are_settings_and_show_the_defaults(tmp_path):
    def settings(text):
        (tmp_path / "czk.toml").write_text(text)
        result = run(CZK, ["serve", "-c", tmp_path / "czk.toml", "--print-config"], DONE)
        assert "unknown" not in result.stderr
        return tomllib.loads(result.stdout)

    def uncommented(text):
        return re.sub(r"^#(?=\w)", "", text, flags=re.MULTILINE)

    text = CONFIG.read_text()
    assert settings(uncommented(text)) != settings(text) == settings("")
    assert settings(uncommented(re.sub(r"For example:\n.*", "", text))) == settings("")


def test_the_man_page_has_every_command():
    page = (ROOT / "contrib/czk.1").read_text()
    headings = " ".join(re.findall(r"^\.TP\n(.*)", page, re.MULTILINE)).replace("\\", "")
    for group in [[], ["params"]]:
        for command in re.findall(r"^  (?!help|czk)(\w+) ", czk(*group, "--help"), re.MULTILINE):
            assert re.search(rf"\b{' '.join([*group, command])}\b", headings)


def test_the_alerts_use_metrics_that_exist():
    rules = (ROOT / "contrib/prometheus/czk-alerts.yml").read_text()
    with Daemon(dev_keys()) as daemon:
        daemon.wait_for_gpus()
        samples = " ".join(daemon.metrics())
    samples += "".join(
        file.read_text() for file in (ROOT / "src/lotus").glob("*.c")
    )  # its own port
    assert set(re.findall(r"\bcu?zk_\w+", rules)) <= set(re.findall(r"\w+", samples))
    for kinds in re.findall(r'proof_kind=~?"(.*?)"', rules):
        assert all(f'"{kind}"' in samples for kind in kinds.split("|"))
