"""Adds what CMake builds to the wheel that pyproject.toml describes."""

import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path
from tempfile import TemporaryDirectory

from setuptools import setup  # type: ignore
from setuptools.command.install import install  # type: ignore

# Not lib: `pip install --target` drops that folder, and a conda environment's programs search it.
LIBRARIES = "libexec"
PACKAGE_LIBRARIES = ("libtrace-reader.so.1", "libtrace-capture.so.1")


def project_version() -> str:
    return str(re.findall(r"project\(libtrace VERSION (\S+)", Path("CMakeLists.txt").read_text("utf-8"))[0])


def cmake(*arguments: str) -> None:
    if not shutil.which("cmake"):
        raise SystemExit("cmake is missing: docs/install.md lists what the build needs")
    if subprocess.run(["cmake", *arguments]).returncode:
        raise SystemExit("cmake failed, for the reason above: docs/install.md lists what the build needs")


def build_native_parts(directory: Path) -> Path:
    """Returns the prefix that they are installed in."""
    build, prefix = directory / "cmake", directory / "prefix"
    cmake("-S.", f"-B{build}", "-DLIBTRACE_EXAMPLES=OFF", f"-DCMAKE_INSTALL_LIBDIR={LIBRARIES}")
    cmake("--build", str(build), "--parallel", str(len(os.sched_getaffinity(0))))
    cmake("--install", str(build), "--strip", "--prefix", str(prefix))
    return prefix


class InstallWithNativeParts(install):  # type: ignore
    """tracectl goes to the environment's bin as it is: a launcher in Python would change the ignored signals and
    the locale that a recorded command inherits."""

    def run(self) -> None:
        super().run()
        built = build_native_parts(Path(self.build_base))
        package, environment = Path(self.install_lib, "libtrace"), Path(self.install_data)
        (package / "lib").mkdir()
        for library in PACKAGE_LIBRARIES:
            shutil.copy(built / LIBRARIES / library, package / "lib")
        for folder in ("bin", "share", f"{LIBRARIES}/libtrace"):
            shutil.copytree(built / folder, environment / folder, dirs_exist_ok=True)


# The default, build/, is CMake's, and would keep deleted files for the next wheel.
with TemporaryDirectory() as scratch:
    setup(
        version=project_version(),
        cmdclass={"install": InstallWithNativeParts},
        options={"build": {"build_base": scratch}, "bdist_wheel": {"plat_name": sysconfig.get_platform()}},
    )
