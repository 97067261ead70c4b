"""What libtrace.so adds to a program's symbols and libraries."""

import re

import pytest
from harness import LIBTRACE, SANITIZE, SOURCE, run

OTHER_EXPORTS = {"dlsym", "InitializeInjectionNvtx2", "libtrace_emit_start", "libtrace_emit_stop"}
OTHER_EXPORTS |= {"libtrace_emit", "__cyg_profile_func_enter", "__cyg_profile_func_exit"}


def test_exports_are_the_call_table_and_have_no_version():
    table = re.findall(r"^\tX\(\w+, +(\w+),", (SOURCE / "preload/hook/calls.h").read_text(), re.MULTILINE)
    exports = run(["nm", "--dynamic", "--defined-only", "--format=just-symbols", LIBTRACE]).stdout.split()
    assert {"roctxMarkA", "onnxRunGraph"} < set(table)
    assert set(exports) == set(table) | OTHER_EXPORTS


@pytest.mark.deselect_if(SANITIZE, reason="a sanitized build needs its runtime")
def test_only_the_c_library_is_needed():
    needed = set(re.findall(r"\(NEEDED\).*\[(.*?)\.so", run(["readelf", "--dynamic", LIBTRACE]).stdout))
    assert "libc" in needed
    assert needed <= {"libc", "libdl", "libpthread", "ld-linux-x86-64", "ld-linux-aarch64"}
