"""Each library that a program loads has the notes for branch protection, and all of its code lives up to them."""

import re

import pytest
from harness import BUILD, CC, EMULATOR, LIBTRACE, SANITIZE, run

pytestmark = pytest.mark.deselect_if(SANITIZE, reason="a sanitizer adds code that is not ours")

LIBRARIES = [LIBTRACE, BUILD / "standin/libroctx64.so", BUILD / "standin/librocprofiler-sdk-roctx.so"]
LIBRARIES += [BUILD / "libtrace-capture.so"]
LIBRARIES += [] if EMULATOR else [BUILD / "libtrace-reader.so"]
each_library = pytest.mark.parametrize("path", LIBRARIES, ids=lambda path: path.name)

IS_ARM = run([CC, "-dumpmachine"]).stdout.startswith("aarch64")
NOTE = "AArch64 feature: BTI" if IS_ARM else "x86 feature: IBT, SHSTK"
LANDING_PAD = re.compile(r"endbr64|bti\s+j?c|paci[ab]sp")


def output(tool, *arguments):
    result = run([run([CC, f"-print-prog-name={tool}"]).stdout.strip(), *arguments])
    assert result.returncode == 0, result.stderr
    return result.stdout


def disassemble(path):
    """Each instruction by its address, and the name of each function by its start."""
    text = output("objdump", "--disassemble", "--no-show-raw-insn", path)
    code = {int(address, 16): line for address, line in re.findall(r"^ +(\w+):\t(.*)", text, re.MULTILINE)}
    return code, {int(address, 16): name for address, name in re.findall(r"^(\w+) <(.*)>:", text, re.MULTILINE)}


def named_by_tables(path):
    """Exports, pointers in data, resolvers, and what the loader calls."""
    text = output("readelf", "--wide", "--dyn-syms", "--relocs", "--dynamic", path)
    found = re.findall(r"(\w+) +\d+ I?FUNC|RELATIVE +(\w+)|\((?:INIT|FINI)\) +(\w+)", text)
    return {int("".join(groups), 16) for groups in found}


def computed_by_code(code, functions):
    """On AArch64 an address takes two instructions, of which the first gives its page."""
    for address, line in code.items():
        if address in functions:
            pages = {}
        if found := re.match(r"lea .*\(%rip\).*# (\w+)|adr\s+\w+, (\w+)", line):
            yield int(found[1] or found[2], 16)
        elif found := re.match(r"adrp\s+(\w+), (\w+)", line):
            pages[found[1]] = int(found[2], 16)
        elif (found := re.match(r"add\s+\w+, (\w+), #(0x\w+)$", line)) and found[1] in pages:
            yield pages[found[1]] + int(found[2], 16)
        # The register now holds something else.
        if (found := re.match(r"(?:add|ldr|ldp|mov)\s+[wx](\d+),", line)) and f"x{found[1]}" in pages:
            del pages[f"x{found[1]}"]


@each_library
def test_it_has_the_notes(path):
    assert NOTE in output("readelf", "--notes", path)
    # The loader finds them by this segment.
    assert "GNU_PROPERTY" in output("readelf", "--segments", path)


@each_library
def test_a_function_whose_address_is_known_begins_with_a_landing_pad(path):
    code, functions = disassemble(path)
    targets = (named_by_tables(path) | set(computed_by_code(code, functions))) & functions.keys()
    assert [functions[start] for start in targets if not LANDING_PAD.match(code[start])] == []
    thunks = {start for start, name in functions.items() if name.startswith("thunk_")}
    assert targets and thunks <= targets and (thunks or path != LIBTRACE)


@each_library
def test_code_without_the_notes_has_no_jump_table(path):
    code, functions = disassemble(path)
    name, jumping = "", set()
    for address, line in code.items():
        name = functions.get(address, name)
        if re.match(r"jmp +\*%|br\s", line):
            jumping.add(name)
    # That is lz4's, libgcc's and the C library's.
    assert set(filter(re.compile(r"(LZ4_|__|pthread_)[\w.]+").fullmatch, jumping)) == set()
    assert "dlsym" in jumping or path != LIBTRACE
