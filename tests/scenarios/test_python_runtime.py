"""Collections, imports and waits for the GIL, with the system's Python. interop/ tries the other versions."""

import pytest
from harness import PYTHON
from interpreter_checks import *  # noqa: F401, F403


@pytest.fixture
def python():
    return [PYTHON]
