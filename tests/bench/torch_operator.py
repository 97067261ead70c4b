"""The CPU time of a tiny operator, on all threads: torch_operator.py COUNT [FILE FOR THE PROFILER'S TRACE]."""

import json
import sys
import time

import torch


def add(count: int) -> None:
    for _ in range(count):
        total.add_(one)


def profiled(count: int) -> None:
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profiler:
        add(count)
    profiler.export_chrome_trace(sys.argv[2])


torch.set_num_threads(1)
total, one = torch.zeros(1), torch.ones(1)
work = profiled if sys.argv[2:] else add
work(1)  # the profiler's first use imports much
before = time.process_time_ns()
work(int(sys.argv[1]))
print(json.dumps({"wall_ns": time.process_time_ns() - before}))
