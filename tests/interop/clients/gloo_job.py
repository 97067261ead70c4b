"""Two ranks train with DistributedDataParallel over Gloo on loopback. The second loads its data slowly."""

import os
import time

import torch
import torch.distributed as dist
from torch.profiler import record_function


def train(rank):
    os.environ.update(RANK=str(rank), WORLD_SIZE="2", GLOO_SOCKET_IFNAME="lo")
    dist.init_process_group("gloo", store=dist.FileStore("store", 2), rank=rank, world_size=2)
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(8, 8))
    for _ in range(20):
        with record_function("step"):
            with record_function("load"):
                time.sleep(0.1 * rank)
            model(torch.ones(2, 8)).sum().backward()
    dist.barrier()


torch.set_num_threads(1)
for number in range(2):
    if not os.fork():
        train(number)
        os._exit(0)
assert [os.wait()[1] for _ in range(2)] == [0, 0]
