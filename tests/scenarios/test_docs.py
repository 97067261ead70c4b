"""The manual: its commands run, its links resolve, and its tables are whole."""

import os
import re
import shlex
import sys
from pathlib import Path

import pytest
from demo import SERVER
from harness import BUILD, LIBTRACE, SOURCE, TIMEOUT, TRACECTL, run, tracectl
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
    "bin/python3": f'{shlex.join(["exec", "env", *(f"{k}={v}" for k, v in READING.items()), sys.executable])} "$@"',
    # A real one opens sockets; interop/test_mpi.py uses it.
    "bin/mpirun": '[ "$1 $3" = "-n -x" ] && for n in $(seq $2); do env RANK=$((n - 1)) "$4" "$5" || exit; done',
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
