"""Peak memory is that of the traced image."""

import sys

import pytest
from harness import EMULATOR, SANITIZE, report, run, script

LAUNCH = {"exec": "os.execve(c[0], c, env)", "spawn": "subprocess.run(c, env=env)"}


@pytest.mark.deselect_if(bool(SANITIZE or EMULATOR), reason="their own memory dwarfs the program's")
@pytest.mark.parametrize("way", LAUNCH)
def test_a_large_launcher_does_not_count(way):
    code = f"import os, subprocess, sys; held = b'x' * (100 << 20); c, env = sys.argv[1:], os.environ; {LAUNCH[way]}"
    assert run([sys.executable, "-c", code, *script("push step pop")], True).returncode == 0
    most = {row["name"]: row["max"] for row in report()["counters"]}
    assert most["process_resident_memory"] <= most["process_memory_hwm"] < 30 << 20
