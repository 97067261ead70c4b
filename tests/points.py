"""The test points of runtime/test_point.h, and the copy of libtrace.so in which they can be reached."""

import re

from harness import SOURCE, program, sanitizer_runtime

WITH_POINTS = ":".join([*sanitizer_runtime(), str(program("libtrace_with_points.so"))])
LABELS = sorted(
    label
    for folder in ("runtime", "collector", "preload")
    for path in (SOURCE / folder).rglob("*.c")
    for label in re.findall(r'TEST_POINT\("(.*?)"\)', path.read_text())
)
