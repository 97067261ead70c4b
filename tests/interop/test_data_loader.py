"""PyTorch's DataLoader workers end by _exit, in a handler of SIGTERM if they are persistent."""

from pathlib import Path

import pytest
from budgets import check
from foreign import conda_environment
from harness import OUT, SOURCE, report, run, tracectl

PROGRAM = """
import libtrace, multiprocessing, signal, torch

class Data(torch.utils.data.Dataset):
    def __len__(self):
        return 8

    def __getitem__(self, index):
        with libtrace.range("item"):
            return torch.ones(4) * index

class Endless(torch.utils.data.IterableDataset):
    def __iter__(self):
        with libtrace.range("stream"):
            yield wait_inside_a_range()

def wait_inside_a_range():
    with libtrace.range("ahead"):
        fetching.set()
        signal.pause()

if __name__ == "__main__":
    torch.set_num_threads(1)
    for _ in torch.utils.data.DataLoader(Data(), num_workers=1):
        pass
    persistent = torch.utils.data.DataLoader(Data(), num_workers=1, persistent_workers=True)
    for _ in persistent:
        pass
    fetching = multiprocessing.Event()
    abandoned = iter(torch.utils.data.DataLoader(Endless(), num_workers=1, persistent_workers=True))
    fetching.wait()
"""


@pytest.mark.parametrize("environment, categories", [("ml", "+python,+deep"), ("ml-older", "+user")])
def test_healthy_workers_have_exited(environment, categories):
    Path("load.py").write_text(PROGRAM)
    command = [conda_environment(environment) / "bin/python", "-B", "load.py"]
    result = run(command, True, categories=categories, PYTHONPATH=SOURCE / "scripts", OMP_NUM_THREADS=1)
    assert result.returncode == 0, result.stderr
    summary = report()
    workers = [process for process in summary["processes"] if process["command"][-1] == "load.py"][-3:]
    assert [worker["immediate_exit"] for worker in workers] == [0, 0, 0]
    assert {gap["kind"] for gap in summary["gaps"]} <= {"open"}
    assert "killed" not in tracectl("report", OUT).stdout
    assert "process" not in check("item:count>=16").stderr
