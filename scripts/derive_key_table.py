#!/usr/bin/env python3
"""Prints src/filecoin/network_keys.inc from tests/reference/keys.tsv."""

import csv
from pathlib import Path

TABLE = Path(__file__).parent.parent / "tests/reference/keys.tsv"


def main() -> None:
    print("/* Written by scripts/derive_key_table.py. */\n/* clang-format off */")
    with TABLE.open(encoding="utf-8") as table:
        for row in csv.DictReader(table, delimiter="\t"):
            part = "KEY_VK" if row["file"].endswith(".vk") else "KEY_PARAMS"
            prefix, _, rest = row["file"].rpartition("-")
            print(f'{{"{row["circuit"]}", {part}, "{row["digest"]}",\n "{row["cid"]}",')
            print(f' "{prefix}-"\n "{rest}"}},')
    print("/* clang-format on */")


if __name__ == "__main__":
    main()
