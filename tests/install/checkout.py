"""A fresh checkout of the working tree, and commands that know nothing of this one."""

import os
import shutil
import subprocess

import harness

# A shell in which nothing points to this checkout.
BARE = {"PATH": os.defpath, "PIP_CONFIG_FILE": os.devnull, "PIP_NO_INDEX": "1", "PIP_NO_CACHE_DIR": "1"}


def run(*command, status=0, cwd=None, **variables):
    result = subprocess.run(command, env={**BARE, **variables}, cwd=cwd, capture_output=True, text=True)
    assert result.returncode == status, result.stdout + result.stderr
    return result


def commit_working_tree(path):
    files = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(files, cwd=harness.SOURCE, text=True).split("\0"):
        if (harness.SOURCE / name).is_file():
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(harness.SOURCE / name, path / name)
    for step in ("init", "add --all", "-c user.name=test -c user.email=test commit --message=all"):
        run("git", *step.split(), cwd=path)
    return path
