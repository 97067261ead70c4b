"""A program that was built with a sanitizer gets the same findings, and the same exit status, when it is traced."""

import functools
import re
import shutil

import pytest
from compiling import ROCTX
from harness import LIBTRACE, SANITIZE, SOURCE, TRACECTL, counts, library, losses, report, run

pytestmark = pytest.mark.deselect_if(SANITIZE, reason="this build is one that a sanitizer is meant to see")

# The command, and the steps that it finds fault with.
BUILDS = {
    "address": ("gcc -fsanitize=address,undefined", ["overrun", "leak", "overflow"]),
    "thread": ("gcc -fsanitize=thread", ["race", "fork race"]),
    "static thread": ("gcc -fsanitize=thread -static-libtsan", ["race"]),
    "leak": ("gcc -fsanitize=leak", ["leak"]),
    "clang address": ("clang -fsanitize=address", ["overrun"]),
    "clang thread": ("clang -fsanitize=thread", ["race"]),
    "clang memory": ("clang -fsanitize=memory", ["unset"]),
}
PAIRS = 9000
# Looking up symbols takes the sanitizers longer than all the rest.
QUICK = {f"{name}SAN_OPTIONS": "symbolize=0" for name in ("A", "T", "M", "L")}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    @functools.cache
    def build(command):
        compiler, *flags = command.split()
        if not shutil.which(compiler):
            pytest.skip(f"there is no {compiler}")
        output = tmp_path_factory.mktemp("built") / "sanitized"
        sources = [f"-I{SOURCE}/include", f"-I{SOURCE}/tests/libraries", SOURCE / "tests/programs/sanitized.c"]
        result = run([compiler, *flags, *sources, "-o", output, "-pthread", "-ldl", *ROCTX])
        assert result.returncode == 0, result.stderr
        return output

    return build


def outcome(command, **variables):
    """The status, and what was said, without its addresses and ids."""
    result = run(command, ROCTX_LIBRARY=library("roctx"), **{**QUICK, **variables})
    headlines = re.findall(r"(?:WARNING|ERROR): \w+Sanitizer: [a-z -]+|runtime error: .*", result.stderr)
    return result.returncode, set(headlines) or result.stderr


def preloaded(command, **variables):
    return outcome(command, LD_PRELOAD=LIBTRACE, **variables)


@pytest.mark.parametrize("name", BUILDS)
def test_a_correct_program_stays_correct(built, name):
    command = [built(BUILDS[name][0]), "first", "fork", "threads"]
    assert preloaded(command, buffer="32k") == (0, "")
    summary = report()
    assert (sorted(counts(summary).values()), losses(summary)) == ([1, 1, 1, PAIRS], {})


@pytest.mark.parametrize("name, steps", [(name, steps) for name in BUILDS for steps in BUILDS[name][1]])
def test_its_own_errors_are_still_found(built, name, steps):
    command = [built(BUILDS[name][0]), *steps.split()]
    status, findings = outcome(command)
    assert isinstance(findings, set), findings
    assert preloaded(command) == (status, findings)


def test_our_thread_is_no_leak_when_the_loader_is_the_command(built):
    app = built(BUILDS["address"][0])
    loader = re.search(r"interpreter: (.*)\]", run(["readelf", "--program-headers", app]).stdout)[1]
    assert preloaded([loader, app, "first"]) == (0, "")


@pytest.mark.parametrize("name", ["address", "thread", "leak"])
def test_the_main_thread_may_end_in_pthread_exit(built, name):
    assert preloaded([built(BUILDS[name][0]), "leave"]) == (0, "")
    assert counts(report()) == {"leave": 1}


@pytest.mark.parametrize("name", ["address", "thread"])
def test_record_in_flight_mode(built, name):
    command = [built(BUILDS[name][0]), "threads"]
    options = ["--quiet", "--mode", "flight", "--trigger", "threads>0ns"]
    assert outcome([TRACECTL, "record", *options, "--", *command]) == (0, "")
    assert PAIRS in counts(report()).values()


def test_its_own_default_options_and_variable_hold(built):
    program = built("gcc -fsanitize=address -DOWN_DEFAULTS")
    assert preloaded([program, "first"], ASAN_OPTIONS="verify_asan_link_order=1") == (0, "")
    assert preloaded([program, "overrun"])[0] == 41
    assert preloaded([program, "overrun"], ASAN_OPTIONS="exitcode=42:symbolize=0")[0] == 42


def test_its_own_suppressions_hold(built):
    program = built("gcc -fsanitize=thread -DOWN_DEFAULTS")
    assert preloaded([program, "threads", "race"], TSAN_OPTIONS="") == (0, "")


def test_another_preload_is_still_refused_by_address_sanitizer(built):
    status, said = outcome([built(BUILDS["address"][0])], LD_PRELOAD=f"{LIBTRACE}:{library('finder')}")
    assert status == 1 and "does not come first" in said


def test_nvtx_is_offered_our_own_name(built):
    command = [built(BUILDS["address"][0]), "offer"]
    assert run(command, LD_PRELOAD=LIBTRACE).stdout == f"{LIBTRACE}\n"
