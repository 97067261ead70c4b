"""The manual: its commands run, its tables are whole, and what it or a comment names exists."""

import builtins
import ctypes
import functools
import os
import re
import shlex
import struct
import subprocess
import sys
from pathlib import Path

import pytest
from demo import SERVER
from harness import BUILD, LIBTRACE, SOURCE, TIMEOUT, TRACECTL, program, run, script, trace_files, tracectl
from python_package import READING, SCRIPTS

README = SOURCE / "README.md"
PAGES = [README, *sorted((SOURCE / "docs").glob("*.md"))]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)

# Every other block is run.
NOT_COMMANDS = {"", "text", "json", "yaml", "sql", "c", "cmake"}
BUILDS_OR_INSTALLS = re.compile(r"^(sudo|pip|cc|scripts/(setup|demo|test|bench))\b", re.MULTILINE)

# The programs that the manual leaves to its reader. The network is narrow, to be quick.
PROGRAMS = {
    "app": f'exec {SERVER} --requests 200 --width 16 "$@"',
    "train": f"exec {SERVER} --requests 200 --width 16 --threads 1",
    "server": f"exec timeout {TIMEOUT} {SERVER} --requests 100000000 --threads 1",
    "build/examples/demo-server": f'exec {SERVER} "$@" --width 16',
    # A gate's verdict depends on the machine's load.
    "bin/tracectl": f'case $1 in compare|diff|check) {TRACECTL} "$@" || [ $? = 1 ];; *) exec {TRACECTL} "$@";; esac',
    # A sanitizer's runtime comes before the preload that `record` has set.
    "bin/python3": f'exec env {shlex.join(f"{k}={v}" for k, v in READING.items())} '
    f'LD_PRELOAD="{READING.get("LD_PRELOAD", "")}:${{LD_PRELOAD-}}" {shlex.quote(sys.executable)} "$@"',
    # A real one opens sockets; interop/test_mpi.py uses it.
    "bin/mpirun": '[ "$1 $3" != "-n tracectl" ] || { shift 2 && exec "$@"; }\n'
    '[ "$1 $3" = "-n -x" ] && for n in $(seq $2); do env RANK=$((n - 1)) "$4" "$5" || exit; done',
    # interop/test_torch.py runs the real one.
    "bin/python": f'[ -f "$1" ] && exec {program("torch_stress")} 1 200',
    "bin/lmp": f'[ -f "$2" ] && exec {program("mpi_stress")} 1 20',
}
PROLOGUE = "set -euxo pipefail; trap 'for job in $(jobs -p); do kill $job; done; wait' EXIT\n"
UNTIL_IT_RECORDS = "until tracectl dump libtrace-out --name ready | grep ready; do kill -0 $!; sleep 0.05; done\n"
# Under sanitizers: a preload comes before their runtime, and a finding must not pass for a gate's verdict.
SANITIZER_OPTIONS = {
    "ASAN_OPTIONS": "verify_asan_link_order=0:detect_leaks=0:exitcode=99",
    "UBSAN_OPTIONS": "exitcode=99",
}


def as_shell(language, text):
    if language == "python":
        return f"python3 - <<'END_OF_BLOCK'\n{text}END_OF_BLOCK\n"
    if language == "console":
        text = "".join(re.findall(r"^\$ ((?:.*\\\n)*.*\n)", text, re.MULTILINE))
    return text.replace("&\n", "&\n" + UNTIL_IT_RECORDS)


def commands(page):
    return "".join(
        as_shell(language, text)
        for language, text in FENCE.findall(page.read_text())
        if language not in NOT_COMMANDS and not BUILDS_OR_INSTALLS.search(text)
    )


def make_checkout():
    for name, line in PROGRAMS.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(f"#!/bin/sh\n{line}\n")
        Path(name).chmod(0o755)
    Path("build/tracectl").symlink_to(TRACECTL)
    Path("build/libtrace.so").symlink_to(LIBTRACE)
    Path("scripts").symlink_to(SCRIPTS)
    Path("examples").symlink_to(SOURCE / "examples")
    Path("capture.bin").symlink_to(SOURCE / "tests/traces/cpuref-20.08.armnn")


@pytest.mark.parametrize("page", filter(commands, PAGES), ids=lambda page: page.stem)
def test_the_commands_run_in_order(page):
    if page.stem == "python":
        pytest.importorskip("matplotlib")
        pytest.importorskip("dask")
    make_checkout()
    installed = {"PATH": f"{Path.cwd()}/bin:{os.environ['PATH']}", "LD_LIBRARY_PATH": BUILD}
    result = run(["bash", "-c", PROLOGUE + commands(page)], **installed, **SANITIZER_OPTIONS)
    assert result.returncode == 0, result.stderr[-3000:]
    # A bad preload or setting is only a warning.
    assert not re.search(r"cannot be preloaded|^libtrace: .*LIBTRACE_", result.stderr, re.MULTILINE)


def prose(page):
    return FENCE.sub("", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_resolve(page):
    for path, anchor in re.findall(r"\]\((?!https://)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page_once():
    listed = re.findall(r"^\| \[.*?\]\((.*?)\)", README.read_text(), re.MULTILINE)
    assert sorted(SOURCE / path for path in listed) == PAGES[1:]


def first_column(page):
    cells = re.findall(r"^\|(.*?)\|", (SOURCE / "docs" / page).read_text(), re.MULTILINE)
    return set(re.findall(r"`(.*?)`", "".join(cells)))


def test_every_setting_category_and_export_format_has_a_row():
    settings = re.findall(r'X\((\w+), +"', (SOURCE / "common/settings.h").read_text())
    categories = re.findall(r'X\(.*?"(\w+)"', (SOURCE / "common/categories.h").read_text())
    formats = re.search(r"--format (\w+\|\S+)", tracectl("export", "--help").stdout)[1].split("|")
    assert settings and {f"LIBTRACE_{name}" for name in settings} <= first_column("settings.md")
    assert categories and set(categories) <= first_column("sources.md")
    assert set(formats) <= first_column("exports.md")


C_COMMENT_OR_LITERAL = re.compile(r"""(/\*.*?\*/|//[^\n]*)|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""", re.DOTALL)
SOURCE_FILE = r"[\w./-]*\w\.(?:c|h|cpp|S|py|map|cmake|md)\b"
# Paths in a build tree, an installed tree or the reader's own directories.
NOT_IN_THE_SOURCE = re.compile(r"/|(build|bin|lib|libexec|share)/|(.*/)?[A-Z]+[/.]")


@functools.cache
def source_files():
    """Those of the checkout, without build trees and virtual environments."""
    found = []
    for folder, folders, files in os.walk(SOURCE):
        generated = "CMakeCache.txt" in files or "pyvenv.cfg" in files
        folders[:] = [] if generated else [name for name in folders if name == ".ci" or name[0] != "."]
        found += [] if generated else [Path(folder, name) for name in files]
    return sorted(found)


def sources(*suffixes):
    return {str(path.relative_to(SOURCE)): path.read_text() for path in source_files() if path.suffix in suffixes}


def comments():
    return {path: "\n".join(C_COMMENT_OR_LITERAL.findall(text)) for path, text in sources(".c", ".h", ".S").items()}


def code_spans(pattern="`([^`]+)`"):
    return {str(page.relative_to(SOURCE)): "\n".join(re.findall(pattern, prose(page))) for page in PAGES}


def is_file_or_folder(name):
    """The name may leave out leading folders, or be that of a system header."""
    tail = f"/{name.rstrip('/')}/"
    in_checkout = any(tail in f"/{path.relative_to(SOURCE)}/" for path in source_files())
    return in_checkout or Path("/usr/include", name).exists()


def assert_all_exist(named, exists):
    """Takes pairs of a file and what it names."""
    assert named
    if missing := sorted(f"{path}: {name}" for path, name in named if not exists(name)):
        pytest.fail("\n".join(missing))


def test_the_paths_in_the_manual_exist():
    """A recipe brings in a new file with "Write" or "Create"; a word in capitals stands for any name."""
    top_folders = "|".join({re.escape(path.relative_to(SOURCE).parts[0]) for path in source_files()})
    is_path = re.compile(rf"{SOURCE_FILE}|[\w./-]+/|({top_folders})/[\w./-]+").fullmatch
    spans = code_spans(r"(?:[Ww]rite|[Cc]reate)\s+`[^`]+`|`([^`]+)`")
    named = {(page, word) for page, text in spans.items() for word in re.split(r"[\s<>]", text) if is_path(word)}
    assert_all_exist(named, lambda name: NOT_IN_THE_SOURCE.match(name) or is_file_or_folder(name))


def test_the_files_that_comments_name_exist():
    named = {(path, name) for path, text in comments().items() for name in re.findall(SOURCE_FILE, text)}
    assert_all_exist(named, is_file_or_folder)


def test_the_functions_that_comments_and_the_manual_name_exist():
    code = C_COMMENT_OR_LITERAL.sub(" ", "\n".join(sources(".c", ".h", ".S").values()))
    in_c = set(re.findall(r"\w+", code))
    in_python = {*re.findall(r"def (\w+)", "\n".join(sources(".py").values())), *dir(builtins)}
    c_library = ctypes.CDLL("libc.so.6")
    for texts, known in ((comments(), in_c), (code_spans(), in_c | in_python)):
        named = {(path, name) for path, text in texts.items() for name in re.findall(r"(\w+)\(\)", text)}
        assert_all_exist(named, lambda name: name in known or hasattr(c_library, name))


def test_the_lock_order_has_every_lock():
    """A lock that is only called `lock` goes by its file's name, as in window.lock."""
    (order,) = re.findall(r"The lock order\..*?\*/", "\n".join(comments().values()), re.DOTALL)
    listed = set(re.findall(r"\w+(?:\.\w+)?", order))
    locks = {
        (path, f"{Path(path).stem}.lock" if name == "lock" else name)
        for path, text in sources(".c", ".h").items()
        if path.startswith(("common/", "runtime/", "collector/", "preload/"))
        for name in re.findall(r"pthread_(?:mutex|rwlock|spinlock)_t (\w+)", text)
    }
    assert_all_exist(locks, lambda name: any(f".{each}".endswith(f".{name}") for each in listed))


def format_rows(heading):
    """The cells of each row of the tables in one section of the format page."""
    section = (SOURCE / "docs/trace-format.md").read_text().split(f"\n## {heading}")[1].split("\n## ")[0]
    return [row.split(" | ") for row in re.findall(r"^\| ([\d`].*) \|$", section, re.MULTILINE)]


def members(declaration):
    """What stands between the braces of an enum or a struct in format/."""
    headers = "\n".join(text for path, text in sources(".h").items() if path.startswith("format/"))
    return re.search(declaration + r" \{(.*?)\};", C_COMMENT_OR_LITERAL.sub("", headers), re.DOTALL)[1]


@pytest.mark.parametrize("heading, struct_name", [("File head", "file_head"), ("Chunk head", "chunk_head")])
def test_the_format_page_has_every_field_in_order(heading, struct_name):
    listed = [name for row in format_rows(heading) for name in re.findall(r"`(\w+)`", row[2])]
    assert listed == re.findall(r"(\w+);", members(f"struct {struct_name}"))


@pytest.mark.parametrize("enum, prefix", [("op", "OP_"), ("record_kind", "RECORD_")])
def test_the_format_page_has_every_op_and_record_kind_by_number(enum, prefix):
    numbers, number = {}, -1
    for name, given in re.findall(r"(\w+)(?: = (\w+))?,", members(f"enum {enum}").split("RECORD_KIND_END")[0]):
        numbers[name] = number = int(given, 0) if given else number + 1
    rows = format_rows("Events") + format_rows("Rings")
    listed = {row[1].strip("`"): int(re.match(r"\d+", row[0])[0]) for row in rows}
    assert {name: number for name, number in listed.items() if name.startswith(prefix)} == numbers


def note_arguments(trace):
    """Each key and its value's bytes, read as the format page says."""
    at = 56
    while at < len(trace):
        kind, stored_bytes = struct.unpack_from("<14xB25xI", trace, at)
        frame, at = trace[at + 136:at + 136 + stored_bytes], at + 136 + stored_bytes
        rest = subprocess.check_output(["lz4", "-dc"], input=frame) if kind == 2 else b""
        while rest:
            is_string, key, rest = rest[0] == 1, rest[2:2 + rest[1]], rest[2 + rest[1]:]
            start, end = (2, 2 + int.from_bytes(rest[:2], "little")) if is_string else (0, 8)
            yield key.decode(), rest[start:end]
            rest = rest[end:]


def test_the_format_page_has_every_note_with_its_keys():
    listed = {row[0].strip("`"): set(re.findall(r"`(\w+)`", row[-1])) for row in format_rows("Notes")}
    product = "\n".join(text for path, text in sources(".c").items() if not path.startswith("tests/"))
    assert set(re.findall(r'(?:note_begin|TRACE_FILE_NOTE)\([^;"{]*"(\w+)"', product)) == set(listed)

    command = script("pairs 1 a exit 1")
    tracectl("record", "--trigger", "a>0ns", "--stop", "never", "--", *command, status=1, **SANITIZER_OPTIONS)
    tracectl("record", "--", program("mpi_stress"), 1, 1, **SANITIZER_OPTIONS)
    tracectl("record", "--start", "paused", "--", *script("pairs 1 a"), **SANITIZER_OPTIONS)
    tracectl("record", "--", *script("pairs 1 a _exit"), **SANITIZER_OPTIONS)
    written = {"rank": set()}  # it takes a program that changes its rank
    for key, value in (pair for path in trace_files() for pair in note_arguments(path.read_bytes())):
        if key == "note":
            keys = written.setdefault(value.decode(), set())
        else:
            keys.add(key)
    assert {note: keys - listed.get(note, set()) for note, keys in written.items()} == dict.fromkeys(listed, set())
