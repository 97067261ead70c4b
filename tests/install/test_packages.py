"""Each route from a release build to a working installation. The build and its sources are deleted first."""

import os
import shutil
from pathlib import Path

import harness
import pytest
from interop.foreign import debian_download

# What a release is built from: no tests, so no Check and no Python.
RELEASE_SOURCES = "CMakeLists.txt analysis cmake collector common docs/man format include preload runtime standin"
RELEASE_SOURCES += " scripts/completion.sh"
PACKET_LIBRARY = ["libtrace3", "libtrace3-dev", "libtrace-tools"]
ROUTES = ["moved", "tarball", "deb"]

APP = """#include <libtrace/libtrace.h>
int main(void) { for (int i = 0; i < 3; i++) { libtrace_begin("step", NULL, 0); libtrace_end(NULL, 0); } }
"""
ROCTX_APP = 'void roctxMarkA(const char *); int main(void) { roctxMarkA("up"); }'
CLIENT = """#include <libtrace/reader.h>
#include <stdio.h>
static int show(const struct libtrace_event *event, void *unused) { return puts(event->label->name) < 0; }
int main(int argc, const char **argv) {
    struct libtrace_reader *reader = libtrace_reader_new();
    return libtrace_open(reader, argv + 1, argc - 1) || libtrace_read(reader, LIBTRACE_RANGE, show, NULL);
}
"""
CLIENT_PROJECT = """cmake_minimum_required(VERSION 3.16)
project(client C)
find_package(libtrace-reader 0.1 REQUIRED)
add_executable(client client.c)
target_link_libraries(client libtrace::reader)
"""
# Lays the directory `root` over the system, for this namespace alone. -X: ldconfig makes no links.
OVERLAID = """set -e
for top in etc usr; do mkdir -p root/$top; mount -t overlay -o lowerdir=root/$top:/$top overlay /$top; done
mount -t tmpfs tmpfs /var/cache
/sbin/ldconfig -X -C ld.so.cache
mount --bind ld.so.cache /etc/ld.so.cache
"""


def succeed(*command, directory=None, **variables):
    result = harness.run(command, options={"cwd": directory, "timeout": 800}, **variables)
    assert result.returncode == 0, result.stdout[-2000:] + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    top = tmp_path_factory.mktemp("release")
    source, build = top / "source", top / "source" / "build"
    source.mkdir()
    succeed("cp", "-r", "--parents", *RELEASE_SOURCES.split(), source, directory=harness.SOURCE)
    succeed("cmake", "-S", source, "-B", build, "-DLIBTRACE_EXAMPLES=OFF", "-DCMAKE_BUILD_TYPE=Release")
    succeed("cmake", "--build", build, "--parallel", len(os.sched_getaffinity(0)))
    shutil.copy(build / "CMakeCache.txt", top)
    succeed("cmake", "--install", build, DESTDIR=top / "default")
    succeed("cmake", "--install", build, "--prefix", "first", directory=top)
    shutil.copy(build / "install_manifest.txt", top)
    succeed("cpack", directory=build)
    shutil.move(*build.glob("*.deb"), top / "tracectl.deb")
    succeed("dpkg", "--extract", top / "tracectl.deb", top / "deb")
    (top / "tarball").mkdir()
    succeed("tar", "xf", *build.glob("*.tar.gz"), "--strip-components=1", "-C", top / "tarball")
    (top / "first").rename(top / "moved here")
    shutil.rmtree(source)
    return top


@pytest.fixture(params=ROUTES)
def prefix(request, release):
    return release / {"moved": "moved here", "tarball": "tarball", "deb": "deb/usr"}[request.param]


@pytest.fixture(scope="module")
def neighbours():
    """Debian's packages with names like ours."""
    return {path.name.split("_")[0]: path for path in debian_download("install-neighbours").glob("*.deb")}


def files_in(directory):
    return {path.relative_to(directory) for path in directory.rglob("*") if path.is_symlink() or path.is_file()}


def build_app(prefix):
    Path("app.c").write_text(APP)
    succeed("cc", "app.c", "-o", "app", f"-I{prefix}/include", "-ldl")


def record_app(prefix):
    build_app(prefix)
    succeed(prefix / "bin/tracectl", "record", "--", "./app")


def report_of(prefix):
    return harness.strict_json(succeed(prefix / "bin/tracectl", "report", harness.OUT, "--format", "json"))


def test_record_and_report(prefix):
    record_app(prefix)
    assert harness.counts(report_of(prefix)) == {"step": 3}


def test_tracectl_finds_its_libraries_through_a_link(prefix):
    Path("app.c").write_text(ROCTX_APP)
    succeed("cc", "app.c", "-o", "app", f"-L{prefix}/lib/libtrace/standin", "-lroctx64")
    Path("tracectl").symlink_to(prefix / "bin/tracectl")
    succeed("./tracectl", "record", "--", "./app")
    assert harness.counts(report_of(prefix), "marks") == {"up": 1}


def test_reader_client_through_pkg_config(prefix):
    record_app(prefix)
    Path("client.c").write_text(CLIENT)
    compile_client = 'eval "cc client.c -o client $(pkg-config --cflags --libs libtrace-reader)"'
    succeed("sh", "-c", compile_client, PKG_CONFIG_PATH=prefix / "lib/pkgconfig")
    assert succeed("./client", harness.OUT, LD_LIBRARY_PATH=prefix / "lib") == "step\n" * 3


def test_reader_client_through_find_package(prefix):
    record_app(prefix)
    Path("client.c").write_text(CLIENT)
    Path("CMakeLists.txt").write_text(CLIENT_PROJECT)
    succeed("cmake", "-S.", "-Bbuild", f"-DCMAKE_PREFIX_PATH={prefix}")
    succeed("cmake", "--build", "build")
    assert succeed("build/client", harness.OUT) == "step\n" * 3


def test_python_package_finds_the_installed_libraries(prefix):
    shutil.copytree(harness.SOURCE / "scripts/libtrace", "site/packages/libtrace")
    steps = "import libtrace\nwith libtrace.capture() as trace: libtrace.mark('up')\nprint(*trace.marks.name)"
    assert succeed(harness.PYTHON, "-c", steps, PYTHONPATH="site/packages", LD_LIBRARY_PATH=prefix / "lib") == "up\n"


def test_man_finds_the_pages_from_the_path(prefix):
    for page in ("tracectl.1", "libtrace.7"):
        found = succeed("env", "-u", "MANPATH", "man", "--where", page, PATH=f"{prefix}/bin:/usr/bin:/bin")
        assert found.startswith(f"{prefix}/share/man/")


def test_completion_is_where_bash_looks(prefix):
    load = ". /usr/share/bash-completion/bash_completion; _completion_loader tracectl; complete -p tracectl"
    found = succeed("bash", "-c", load, XDG_DATA_DIRS=prefix / "share")
    assert found == "complete -F _tracectl tracectl\n"


def test_notices_are_whole(prefix):
    notices = (prefix / "share/doc/tracectl/THIRD-PARTY-NOTICES").read_text()
    assert "LZ4 - Fast" in notices and "xxHash - Extremely" in notices
    for part in ("Copyright", "Redistributions in binary form", "POSSIBILITY OF SUCH DAMAGE"):
        assert notices.count(part) == 2


def test_the_build_looks_for_neither_check_nor_python(release):
    cache = (release / "CMakeCache.txt").read_text().lower()
    names = [line.split(":")[0] for line in cache.splitlines() if line[:1].isalpha()]
    assert "lz4_archive" in names
    assert not [name for name in names if "python" in name or name.startswith("check_")]


def test_the_manifest_lists_every_file(release):
    lines = (release / "install_manifest.txt").read_text().splitlines()
    listed = {Path(line).relative_to(release / "first") for line in lines}
    assert listed == files_in(release / "moved here")


def test_deb_declares_its_needs_and_is_stripped(release):
    depends = succeed("dpkg-deb", "--field", release / "tracectl.deb", "Depends").split(", ")
    assert len(depends) == 7
    stems = "libc6", "libdw1", "libelf1", "libsqlite3-0", "libstdc++6", "libyajl2", "zlib1g"
    for stem, package in zip(stems, depends):
        assert package.startswith(stem)
    assert "ldconfig" in succeed("dpkg-deb", "--info", release / "tracectl.deb", "triggers")
    for path in ("bin/tracectl", "lib/libtrace/libtrace.so"):
        assert ".symtab" not in succeed("readelf", "--sections", release / "deb/usr" / path)


def test_deb_shares_no_name_with_its_neighbours(release, neighbours):
    """Names, not only paths: later releases keep the packet library in another directory."""
    for package in neighbours.values():
        succeed("dpkg", "--extract", package, "theirs")
    ours, theirs = files_in(release / "deb"), files_in(Path("theirs"))
    assert not ours & theirs
    names = {path.name for path in theirs}
    shared = {str(path) for path in ours if path.name in names}
    assert shared == {"usr/lib/libtrace/libtrace.so", "usr/include/libtrace/libtrace.h"}


@pytest.mark.parametrize("beside_packet_library", [False, True])
@pytest.mark.parametrize("route, prefix", [("default", "usr/local"), ("deb", "usr")])
def test_literal_preload_after_ldconfig(release, neighbours, route, prefix, beside_packet_library):
    shutil.copytree(release / route, "root", symlinks=True)
    for name in PACKET_LIBRARY if beside_packet_library else []:
        succeed("dpkg", "--extract", neighbours[name], "root")
    build_app(Path("root", prefix))
    overlaid = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    if (probe := harness.run([*overlaid, OVERLAID])).returncode:
        pytest.skip(f"no private overlay here: {probe.stderr}")
    steps = "LD_PRELOAD=libtrace.so ./app; tracectl record -- ./app; /sbin/ldconfig -p"
    cache = succeed(*overlaid, OVERLAID + steps, PATH="/usr/local/bin:/usr/bin:/bin")
    assert harness.counts(report_of(Path("root", prefix))) == {"step": 6}
    assert ("libtrace.so.3 " in cache) == beside_packet_library
