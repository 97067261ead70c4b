"""Whose a Python range is, when tasks take turns. interop/test_annotate_everywhere.py has other Pythons and loops."""

import pytest
from annotated_tasks import CASES, check


@pytest.mark.parametrize("case", CASES)
def test_the_tree(case):
    check(CASES[case])
