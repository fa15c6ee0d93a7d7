"""The messages that docs/errors.md quotes are those of the source."""

import re

from harness import ROOT


def test_every_quoted_message_exists():
    source = "".join(file.read_text() for file in (ROOT / "src").rglob("*.c*"))
    source += "".join(file.read_text() for file in (ROOT / "src").rglob("*.h"))
    source = re.sub(r'"\s+"', "", source)
    cells = re.findall(r"^\| (`.*?) \|", (ROOT / "docs/errors.md").read_text(), re.MULTILINE)
    quotes = re.findall("`(.*?)`", " ".join(cells))
    assert len(quotes) > 50
    patterns = {quote: ".*".join(map(re.escape, quote.strip("…").split("…"))) for quote in quotes}
    assert [quote for quote, pattern in patterns.items() if not re.search(pattern, source)] == []
