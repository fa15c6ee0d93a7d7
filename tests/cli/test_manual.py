"""What the manual names exists: pages, headings, files, targets, settings and messages."""

import re

import pytest
from harness import ROOT
from programs import czk

MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [*MANUAL, ROOT / "README.md", ROOT / "SECURITY.md", ROOT / "bench/README.md"]


def found(pattern, pages=PAGES):
    """Each match, with its page. A pattern that finds nothing would check nothing."""
    matches = [(page, match) for page in pages for match in re.findall(pattern, page.read_text())]
    assert matches
    return matches


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.fixture(scope="module")
def source():
    """With adjacent strings made one, whatever macro stands between them."""
    files = (file for file in (ROOT / "src").rglob("*.*") if "page" not in file.parts)
    return re.sub(r'"\s*(?:[A-Z]\w+\s*)?"', "", "".join(file.read_text() for file in files))


def test_links_lead_to_a_file_and_its_heading():
    def is_broken(page, file, anchor):
        target = page.parent / file if file else page
        return not target.exists() or (anchor and anchor not in anchors(target))

    links = found(r"\]\((?!http)([^)#]*)#?([^)]*)\)", [*PAGES, ROOT / "CHANGELOG.md"])
    assert [(page.name, *link) for page, link in links if is_broken(page, *link)] == []


def test_the_readme_leads_to_every_page():
    linked = {name for _, name in found(r"\(docs/([\w-]+\.md)", [ROOT / "README.md"])}
    assert linked == {page.name for page in MANUAL}


def test_named_files_exist():
    folders = [ROOT, ROOT / "src", ROOT / "src/engine", ROOT / "src/pool", ROOT / "tests"]
    named = found(
        r"`((?!tasks/)[a-z]\w+/[a-z0-9_/-]+\.(?:c|h|cu|cuh|py|proto))`"
    )  # tasks/ is Curio's
    assert [name for _, name in named if not any((f / name).exists() for f in folders)] == []


def test_named_targets_exist():
    targets = re.findall(r"^([a-z-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    named = found(r"(?m)(?:`|^ {4})make ([a-z][a-z-]+)")
    assert {name for _, name in named} - set(targets) == set()


def test_named_commands_exist():
    commands = re.findall(r"^  ([a-z-]+) ", czk("--help"), re.MULTILINE)
    named = found(r"(?:`|sudo )czk ([a-z][a-z-]+)")
    assert {name for _, name in named} - set(commands) == set()


def test_named_settings_are_in_the_table():
    """tests/daemon/test_config.py compares that table with the program."""
    setting = r"`((?:daemon|srs|memory|gpus|scheduler|synthesis|pipeline|cluster)\.\w{3,})[` ]"
    table = {name for _, name in found(setting, [ROOT / "docs/configuration.md"])}
    assert {name for _, name in found(setting)} - table == set()


def test_every_message_in_the_page_of_errors_exists(source):
    cells = found(r"(?m)^\| (`.*?) \| \S.* \|$", [ROOT / "docs/errors.md"])
    quotes = re.findall("`(.*?)`", " ".join(cell for _, cell in cells))
    patterns = {quote: ".*?".join(map(re.escape, quote.strip("…").split("…"))) for quote in quotes}
    assert [quote for quote, pattern in patterns.items() if not re.search(pattern, source)] == []


def test_sizing_has_the_least_driver_for_each_cuda_of_ci_and_the_cost_of_a_slow_bus():
    built_with = set(re.findall(r"cuda-nvcc-tools=(\d+)", (ROOT / ".ci/run").read_text()))
    sentences = re.split(r"\.\s", " ".join((ROOT / "docs/sizing.md").read_text().split()))
    of_drivers = " ".join(text for text in sentences if re.search(r"[Dd]river \d{3}", text))
    assert set(re.findall(r"CUDA (\d+)", of_drivers)) == built_with
    assert any(re.search(r"PCIe 3.*\d s\b", text) for text in sentences)
