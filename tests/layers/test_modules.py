"""In the engine and the pool, calls go one way between files. A type's name means one thing.

A module that must reach its user is given a hook, which makes that dependence visible.
"""

import re
from collections import Counter
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[2] / "src"


def code_of(path):
    """Without comments and strings."""
    return re.sub(r"""/\*.*?\*/|"(\\.|[^"\\])*"|'(\\.|[^'\\])'""", "", path.read_text(), flags=re.S)


def exported(code):
    return set(re.findall(r"^(?!static|typedef)\w[^;{}()=]*?\b(\w+)\([^;{}]*\) \{", code, re.M))


def find_circle(files):
    """Of files that name each other's functions, to call them or to pass them on; or None."""
    home = {name: file for file, code in files.items() for name in exported(code)}
    uses = {
        file: {home[name] for name in re.findall(r"(?<![.>])\b\w+", code) if name in home} - {file}
        for file, code in files.items()
    }
    try:
        TopologicalSorter(uses).prepare()
    except CycleError as error:
        return error.args[1]
    return None


@pytest.mark.parametrize("layer", ["engine", "pool"])
def test_no_circle_of_calls(layer):
    files = {str(path.relative_to(SOURCE)): code_of(path) for path in (SOURCE / layer).rglob("*.c")}
    assert sum(len(exported(code)) for code in files.values()) > len(files)
    assert find_circle(files) is None


def test_a_circle_is_found():
    files = {
        "a": "void a(void) {\n    b();\n}\n",
        "b": "static void c(void) {\n}\nconst char *b(int x,\n    int y) {\n    start(a);\n}\n",
    }
    assert set(find_circle(files)) == {"a", "b"}
    assert find_circle(files | {"b": files["b"].replace("start(a)", "c()")}) is None


# A template's parameters: each instance of the template defines them.
PARAMETERS = {"limb_t", "fp2_pack_t", "symbolic_context_t"}


def test_no_type_is_defined_twice():
    pattern = r"^(?:\} |typedef .*[ *])(\w+_t);"
    names = Counter(
        name for path in SOURCE.rglob("*.[ch]") for name in re.findall(pattern, code_of(path), re.M)
    )
    assert names["job_t"] == 1
    assert {name for name, count in names.items() if count > 1} == PARAMETERS


def test_the_engine_searches_no_failures_text():
    """A failure carries its status and its culprit, and decisions read only those."""
    search = re.compile(r"\b(strstr|strcasestr|strn?cmp|memmem|fnmatch)\([^;]*message")
    assert [
        file.name for file in SOURCE.glob("engine/**/*.c") if search.search(file.read_text())
    ] == []
