"""pip's routes. Each builds from a copy of the working tree, which is gone before the package is used."""

import os
import platform
import shutil
import signal
import sys
import zipfile
from pathlib import Path

import harness
import pytest
from checkout import commit_working_tree, run

# test_packages.py installs an optimised one.
QUICK_BUILD = {"CMAKE_BUILD_TYPE": "None"}
PRELOAD = "libexec/libtrace/libtrace.so"
ANNOTATED = """
import libtrace
for batch in range(3):
    with libtrace.range("load", batch=batch):
        libtrace.mark("ready")
"""
READ = "import libtrace; print(*libtrace.read('libtrace-out').ranges.name, libtrace.__file__)"
CAPTURE = """
import libtrace
with libtrace.capture() as trace, libtrace.range("load"):
    pass
print(*trace.ranges.name)
"""


class Environment:
    def __init__(self, path):
        run(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", path)
        self.path = path

    def run(self, *command, **options):
        return run(*command, PATH=f"{self.path}/bin:{os.defpath}", **options)

    def pip(self, *arguments, **options):
        return self.run("python", "-m", "pip", *arguments, **options)

    def counts(self):
        summary = harness.strict_json(self.run("tracectl", "report", harness.OUT, "--format=json").stdout)
        return harness.counts(summary)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    source = commit_working_tree(tmp_path_factory.mktemp("a checkout"))
    # This makes an sdist, and the wheel from that.
    run(sys.executable, "-m", "build", "--no-isolation", cwd=source, **QUICK_BUILD)
    assert run("git", "status", "--porcelain", cwd=source).stdout == ""
    assert not (source / "build").exists()
    [built] = source.glob("dist/*.whl")
    kept = Path(shutil.copy(built, tmp_path_factory.mktemp("wheel")))
    shutil.rmtree(source)
    return kept


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, tmp_path_factory):
    environment = Environment(tmp_path_factory.mktemp("venv"))
    if request.param == "wheel":
        environment.pip("install", request.getfixturevalue("wheel"))
    else:
        source = commit_working_tree(tmp_path_factory.mktemp("repository"))
        environment.pip("install", "--no-build-isolation", f"git+{source.as_uri()}", **QUICK_BUILD)
        shutil.rmtree(source)
    return environment


@pytest.fixture
def disposable(wheel, tmp_path):
    environment = Environment(tmp_path / "an environment")
    environment.pip("install", wheel)
    return environment


def test_record_report_and_read(installed):
    installed.run("tracectl", "record", "--", "python", "-c", ANNOTATED)
    assert installed.counts() == {"load": 3}
    assert installed.run("python", "-c", READ).stdout.startswith(f"load load load {installed.path}/")


def test_capture_without_the_preload(installed):
    assert installed.run("python", "-c", CAPTURE).stdout == "load\n"


def test_preload_by_its_documented_path(installed):
    installed.run("python", "-c", ANNOTATED, LD_PRELOAD=installed.path / PRELOAD)
    assert installed.counts() == {"load": 3}


@pytest.mark.skipif(Path("/opt/rocm").exists(), reason="this machine has ROCm")
@pytest.mark.parametrize("name", ["libroctx64.so", "libroctx64.so.4", "librocprofiler-sdk-roctx.so.1"])
def test_stand_ins(installed, name):
    steps = f"import ctypes; r = ctypes.CDLL('{name}'); r.roctxRangePushA(b'a'); r.roctxRangePop()"
    installed.run("tracectl", "record", "--", "python", "-c", steps)
    assert installed.counts() == {"a": 1}


def test_status_and_signals_pass_through(installed):
    installed.run("tracectl", "record", "--", "sh", "-c", "exit 7", status=7)
    command = [installed.path / "bin/tracectl", "record", "--", "sh", "-c", "echo waiting; exec cat"]
    with harness.start(command, traced=False) as process:
        harness.reach_wait(process)
        process.terminate()
        assert process.wait(harness.TIMEOUT) == -signal.SIGTERM
        # The command has gone too, although its input is still open.
        with pytest.raises(BrokenPipeError):
            os.write(process.stdin.fileno(), b"\n")


def test_command_inherits_signal_actions_and_locale(installed):
    command = ["grep", "-aoE", "SigIgn.*|LC_CTYPE", "/proc/self/status", "/proc/self/environ"]
    assert installed.run("tracectl", "record", "--", *command).stdout == installed.run(*command).stdout


def test_wheel_has_the_version_of_tracectl_and_suits_any_python(wheel):
    version = harness.tracectl("--version").stdout.split()[-1]
    assert wheel.name == f"libtrace-{version}-py3-none-linux_{platform.machine()}.whl"


def test_wheel_has_every_module_and_the_notice(wheel):
    names = zipfile.ZipFile(wheel).namelist()
    scripts = harness.SOURCE / "scripts"
    modules = {str(path.relative_to(scripts)) for path in scripts.glob("libtrace/**/*.py")}
    assert {*modules, "libtrace/py.typed"} <= set(names)
    assert any(name.endswith("/THIRD-PARTY-NOTICES") for name in names)


@pytest.mark.parametrize("extra, package", [("dask", "dask"), ("plot", "matplotlib")])
def test_extras(disposable, wheel, extra, package):
    version = pytest.importorskip(package).__version__
    if package == "dask" and version.startswith("2024."):
        pytest.importorskip("dask_expr", reason="Dask 2024 needs dask-expr, which Debian 13 lacks")
    assert f"already satisfied: {package}" in disposable.pip("install", f"{wheel}[{extra}]").stdout


def test_environment_with_a_space_in_its_path(disposable):
    disposable.run("tracectl", "record", "--", "python", "-c", ANNOTATED)
    assert disposable.counts() == {"load": 3}


def test_install_into_a_folder(wheel, tmp_path):
    folder = tmp_path / "folder"
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", folder, wheel)
    run(folder / "bin/tracectl", "record", "--", sys.executable, "-c", ANNOTATED, PYTHONPATH=folder)
    assert run(sys.executable, "-c", READ, PYTHONPATH=folder).stdout.startswith(f"load load load {folder}/")


def test_uninstall_leaves_nothing(disposable):
    disposable.pip("uninstall", "--yes", "libtrace")
    assert [path for path in disposable.path.rglob("*") if path.is_file() and "trace" in path.name] == []


def test_missing_system_library_is_named(disposable):
    for path in (disposable.path / "bin/tracectl", *disposable.path.glob("lib/**/libtrace-reader.so.1")):
        path.write_bytes(path.read_bytes().replace(b"libdw.so.1\0", b"libdw.so.X\0"))
    disposable.run("python", "-c", ANNOTATED, LD_PRELOAD=shutil.copy(disposable.path / PRELOAD, "./tracer.so"))
    assert "libdw.so.X" in disposable.run("tracectl", "report", harness.OUT, status=127).stderr
    assert "libdw.so.X" in disposable.run("python", "-c", READ, status=1).stderr.splitlines()[-1]


def test_missing_cmake_is_named(tmp_path):
    source = commit_working_tree(tmp_path / "source")
    result = run(sys.executable, "-m", "build", "--wheel", "--no-isolation", cwd=source, status=1, PATH="/nowhere")
    assert "cmake is missing" in result.stdout + result.stderr
