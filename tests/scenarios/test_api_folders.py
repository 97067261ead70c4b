"""An API is its folder and one line in a list: without the two, the library builds and traces all the others."""

import re
import shutil

import pytest
from harness import CC, SANITIZE, SOURCE, counts, losses, program, report, run

# The range that programs/every_api.c makes through each.
RANGES = {
    "roctx": "through roctx",
    "onnxifi": "onnxReleaseBackend",
    "omnitrace": "through omnitrace",
    "nvtx": "through nvtx",
    "user": "through user",
    "host": "main",
}
# These take long to compile, so each of them is kept in only one case.
KEPT = dict(zip(RANGES, ({"mpi"}, {"openmp", "torch"}, {"kokkos", "python"}, {"pthread", "python_package"}, {"io"},
                         {"numa", "onnxruntime"})))


@pytest.fixture(scope="module", name="copy")
def copy_of_source(tmp_path_factory):
    """One tree for all cases, so that only preload/ is compiled for each."""
    copy = tmp_path_factory.mktemp("source")
    for path in SOURCE.iterdir():
        if path.name != "preload" and not path.name.startswith("build"):
            (copy / path.name).symlink_to(path)
    return copy


def build_without(api, copy):
    shutil.copytree(SOURCE / "preload", copy / "preload", dirs_exist_ok=True)
    listed = copy / "preload/apis.h"
    for gone in {api}.union(*KEPT.values()) - KEPT[api]:
        shutil.rmtree(copy / "preload/api" / gone)
        listed.write_text(listed.read_text().replace(f'#include "preload/api/{gone}/descriptor.h"\n', ""))
    options = ["-DCMAKE_BUILD_TYPE=None", "-DLIBTRACE_WERROR=ON", "-DLIBTRACE_TOOLS=OFF", "-DLIBTRACE_EXAMPLES=OFF"]
    build = copy / "build"
    for arguments in (["-S", copy, "-B", build, *options], ["--build", build, "--target", "trace"]):
        result = run(["cmake", *arguments], options={"timeout": 400}, CC=CC)
        assert result.returncode == 0, result.stdout + result.stderr
    return build / "libtrace.so"


@pytest.mark.deselect_if(SANITIZE, reason="it builds a library of its own, without sanitizers")
@pytest.mark.parametrize("api", RANGES)
def test_the_others_work_without(api, copy):
    result = run([program("every_api")], LD_PRELOAD=build_without(api, copy), categories="+host")
    assert (result.returncode, result.stderr) == (0, "")
    summary = report()
    # A function's name comes with its place in the source.
    recorded = {name.split(" (")[0]: count for name, count in counts(summary).items()}
    assert (recorded, losses(summary)) == ({name: 1 for key, name in RANGES.items() if key != api}, {})


def test_nothing_but_the_lists_includes_from_an_apis_folder():
    includers = {
        (str(path.parent.relative_to(SOURCE)), api)
        for part in ("analysis", "collector", "common", "format", "include", "preload", "runtime", "standin")
        for path in (SOURCE / part).rglob("*.[ch]")
        for api in re.findall(r'#include "preload/api/(\w+)/', path.read_text())
    }
    folders = {path.name for path in (SOURCE / "preload/api").iterdir()}
    # The library of libtrace.capture() has no loader's hook to find its sources by, so it names them itself.
    late = {("preload/late", api) for api in ("onnxruntime", "python", "torch")}
    lists = {("preload", api) for api in folders} | late
    assert {pair for pair in includers if pair[0] != f"preload/api/{pair[1]}"} == lists


@pytest.mark.parametrize("folder", ["hook", "record"])
def test_the_core_names_no_api(folder):
    texts = {path.name: path.read_text() for path in (SOURCE / "preload" / folder).iterdir()}
    names = re.compile("roctx|onnx|omnitrace|rocprofsys|nvtx|libtrace_emit|cyg_profile", re.IGNORECASE)
    assert texts and [name for name, text in texts.items() if names.search(text)] == []
