"""The manual's CI jobs check the base revision out whole."""

import re
from pathlib import Path

import pytest
from harness import SOURCE, run

JOBS = re.findall(r"```yaml\n(.*?)```", (SOURCE / "docs/ci.md").read_text(), re.DOTALL)
GIT = {
    "GIT_CONFIG_GLOBAL": "/dev/null",
    "GIT_CONFIG_PARAMETERS": "'protocol.file.allow=always' 'user.name=test' 'user.email=test@localhost'",
}
# The pull request moves a submodule, and that one's own submodule, from version 1 to version 2.
PULL_REQUEST = """
for name in inner library app; do git init -q $name; done
for version in 1 2; do
    echo $version > inner/version; git -C inner add .; git -C inner commit -qm $version
    for pair in library:inner app:library; do
        outer=${pair%:*} part=${pair#*:}
        if [ $version = 1 ]; then git -C $outer submodule add ../$part; else git -C $outer/$part pull; fi
        git -C $outer commit -qam $version
    done
done
git clone --depth 2 --recurse-submodules file://$PWD/app job/checkout
"""


def shell(lines):
    result = run(["sh", "-ec", lines], **GIT)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("job", JOBS, ids=["github", "gitlab"])
def test_each_revision_has_its_own_submodules(job):
    steps = "\n".join(re.findall(r"^[ -]*(git .*)", job, re.MULTILINE)).replace("/tmp/", "../")
    shell(PULL_REQUEST)
    shell(f"cd job/checkout; CI_MERGE_REQUEST_DIFF_BASE_SHA=$(git rev-parse HEAD^)\n{steps}")
    assert [Path("job", tree, "library/inner/version").read_text() for tree in ("base", "checkout")] == ["1\n", "2\n"]
