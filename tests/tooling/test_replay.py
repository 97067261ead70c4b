"""What `scripts/fuzz --replay` counts as a pass. A line of shell stands for the fuzzer."""

import sys
from pathlib import Path

import pytest
from harness import SOURCE

sys.path.insert(0, str(SOURCE / "tests" / "fuzz"))

from replay import MUTATIONS, corpus, replay  # noqa: E402
from seeds import STORED, seeds_in  # noqa: E402

EXECUTE_ALL = 'shift; for input; do test -f "$input" && echo "Executed $input in 0 ms" >&2; done'


def fuzzer(line):
    path = Path("fuzzer").resolve()
    path.write_text(f"#!/bin/sh\n{line}\n")
    path.chmod(0o755)
    return path


@pytest.mark.parametrize("kind", ["files", "chunks", "timelines", "rings"])
def test_the_mutations_vary_but_not_between_runs(kind):
    stored = seeds_in(STORED)[kind]
    first, second = (corpus(stored, [fresh])[:MUTATIONS] for fresh in (b"one", b"another"))
    assert first == second
    assert len(set(first) - set(stored)) > 0.75 * MUTATIONS


@pytest.mark.parametrize("stored, fresh", [([], [b"seed"]), ([b"seed"], [])])
def test_a_corpus_without_seeds_fails(stored, fresh):
    with pytest.raises(SystemExit, match="the corpus is empty"):
        corpus(stored, fresh)


def test_a_whole_replay_passes(capsys):
    replay(fuzzer(EXECUTE_ALL), [b"a", b"b"])
    assert capsys.readouterr().out == "fuzzer: replayed 2 inputs\n"


@pytest.mark.parametrize(
    "line, inputs",
    [(EXECUTE_ALL, []), (f"shift; {EXECUTE_ALL}", [b"a", b"b"]), (f"{EXECUTE_ALL}; exit 1", [b"a"])],
    ids=["no input", "one left out", "a report at exit"],
)
def test_any_other_fails(line, inputs):
    with pytest.raises(SystemExit, match="fuzzer: failed after"):
        replay(fuzzer(line), inputs)
