"""scripts/check-includes, with the project's own table, on small trees that each test writes."""

from pathlib import Path

import pytest
from harness import SOURCE, run

TABLE = (SOURCE / "scripts" / "layout.txt").read_text()


def faults(files, table=TABLE):
    for name, text in {**files, "scripts/layout.txt": table}.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    result = run([SOURCE / "scripts" / "check-includes", *files])
    assert (result.returncode, result.stdout) == (bool(result.stderr), "")
    return result.stderr.splitlines()


def including(file, header):
    return faults({file: f'/* First. */\n#include "{header}"\n', header: ""})


@pytest.mark.parametrize(
    "file, header",
    [
        ("runtime/a.c", "runtime/a.h"),
        ("collector/a.c", "runtime/a.h"),
        ("collector/a.c", "common/a.h"),
        ("preload/apis.h", "preload/api/one/descriptor.h"),
        ("preload/api/one/a.c", "preload/api/one/descriptor.h"),
        ("preload/api/one/a.c", "preload/record/a.h"),
        ("analysis/reader/a.c", "analysis/reader/internal.h"),
        ("analysis/model/a.c", "analysis/reader/for_model.h"),
        ("analysis/questions/one/a.c", "analysis/render/a.h"),
        ("analysis/cli/a.c", "analysis/questions/one/a.h"),
        ("tests/unit/a.c", "collector/a.h"),
    ],
)
def test_an_include_may_point_down(file, header):
    assert including(file, header) == []


@pytest.mark.parametrize(
    "file, header",
    [
        ("include/libtrace/a.h", "common/a.h"),
        ("common/a.c", "format/a.h"),
        ("runtime/a.c", "collector/a.h"),
        ("preload/record/a.c", "collector/a.h"),
        ("preload/hook/a.c", "preload/api/one/a.h"),
        ("preload/hook/a.c", "preload/api/one/descriptor.h"),
        ("preload/api/one/a.c", "preload/api/two/a.h"),
        ("preload/api/one/a.c", "preload/api/two/descriptor.h"),
        ("analysis/util/a.c", "runtime/a.h"),
        ("analysis/render/a.c", "analysis/model/a.h"),
        ("analysis/reader/a.c", "analysis/import/a.h"),
        ("analysis/reader/for_model.h", "analysis/reader/internal.h"),
        ("analysis/questions/one/a.c", "analysis/questions/two/a.h"),
        ("analysis/export/a.c", "analysis/cli/a.h"),
        ("runtime/a.c", "tests/a.h"),
    ],
)
def test_but_neither_up_nor_sideways(file, header):
    (fault,) = including(file, header)
    assert fault.startswith(f"{file}:2: {header}: ") and "may not include" in fault


@pytest.mark.parametrize("folder", ["analysis/model", "analysis/import", "analysis/cli", "tests/unit"])
def test_the_inside_of_the_reader_is_its_own(folder):
    (fault,) = including(f"{folder}/a.c", "analysis/reader/internal.h")
    assert "may not include reader-inside" in fault


@pytest.mark.parametrize(
    "line",
    [
        '#include "../collector/a.h"',
        '#include "runtime/../collector/a.h"',
        "#include <collector/a.h>",
        ' #  include"collector/a.h" /* why */',
        '#include "link.h"',
    ],
)
def test_the_spelling_makes_no_difference(line):
    Path("runtime").mkdir()
    Path("runtime/link.h").symlink_to("../collector/a.h")
    (fault,) = faults({"runtime/a.S": line, "collector/a.h": ""})
    assert "collector/a.h: runtime may not include collector" in fault


def test_a_new_folder_needs_a_row():
    assert faults({"new/a.c": ""}) == ["new/a.c: scripts/layout.txt has no row for it"]


def test_system_headers_and_other_languages_are_passed_over():
    assert faults({"common/a.c": "#include <stdio.h>", "new/a.md": '#include "absent.h"'}) == []


@pytest.mark.parametrize(
    "table",
    ["a | a/ | b\nb | b/ | a", "a | a/ | absent", "a | a/ |\na | b/ |", "a | a/"],
    ids=["a cycle", "an unknown name", "a name twice", "two cells"],
)
def test_a_bad_table_is_refused(table):
    (fault,) = faults({"a/a.c": ""}, table)
    assert fault.startswith("scripts/layout.txt:") and "a row is a new name" in fault
