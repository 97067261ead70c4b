"""A pytest plug-in that lets no test go unrun unseen.

With CI=true a skip is a failure, however it came about. There are two ways to say that a test need not run:

    @pytest.mark.needs_hardware(present, reason=...)   a skip, in CI too, where the machine lacks something
    @pytest.mark.deselect_if(condition, reason=...)    the test is for another build, such as one with no sanitizer

Each outcome is also written down for outcomes.py, which lists the skips and checks that what one build deselects,
another runs. A pytest that a test starts inherits the environment, and so follows the same rules.
"""

import os

import outcomes
import pytest

IN_CI = os.environ.get("CI") == "true"
LACKS_HARDWARE = pytest.StashKey[bool]()
# Whether this run left a test out on purpose.
left_out = False


def pytest_configure(config):
    config.addinivalue_line("markers", "needs_hardware(present, reason): the only skip that CI allows")
    config.addinivalue_line("markers", "deselect_if(condition, reason): the test is for another build")


def reason_to_deselect(item):
    return next((mark.kwargs["reason"] for mark in item.iter_markers("deselect_if") if mark.args[0]), None)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    global left_out
    deselected = list(filter(reason_to_deselect, items))
    for item in deselected:
        outcomes.write("deselected", item.nodeid, reason_to_deselect(item))
        items.remove(item)
        left_out = True
    config.hook.pytest_deselected(items=deselected)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    for mark in item.iter_markers("needs_hardware"):
        if not mark.args[0]:
            item.stash[LACKS_HARDWARE] = True
            pytest.skip(mark.kwargs["reason"])


def judge(report, may_skip):
    """Takes the report of a module's collection, or of a test's set-up, call or tear-down."""
    global left_out
    reason = ""
    if report.skipped:
        is_xfail = hasattr(report, "wasxfail")
        reason = f"expected to fail: {report.wasxfail}" if is_xfail else report.longrepr[2].removeprefix("Skipped: ")
        left_out = True
        if not may_skip:
            if is_xfail:
                del report.wasxfail  # or pytest would not count the failure
            report.outcome = "failed"
            report.longrepr = f"{reason}\nIn CI a test may not skip: see tests/skips.py."
    if not report.passed or report.when == "call":
        outcomes.write(report.outcome, report.nodeid, reason)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_make_collect_report():
    judge((yield).get_result(), not IN_CI)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    judge((yield).get_result(), not IN_CI or LACKS_HARDWARE in item.stash)


def pytest_sessionfinish(session, exitstatus):
    """CTest runs each module alone, and pytest calls it an error when none of its tests is left."""
    if exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED and left_out:
        session.exitstatus = pytest.ExitCode.OK
