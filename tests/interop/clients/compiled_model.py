"""Prints what torch.compile and torch.profiler make of a small model."""

import json

import torch
from torch._dynamo.utils import counters

graphs = []


def backend(graph, inputs):
    graphs.append(graph.code)
    return graph.forward


def activate(x):
    return torch.relu(x) + 1


class Model(torch.nn.Module):
    def forward(self, x):
        return activate(x @ x).sum()


def step(model, x):
    with torch.profiler.record_function("scope"):
        return model(x).item()


torch.set_num_threads(1)
x = torch.arange(9.0).reshape(3, 3)
compiled = torch.compile(Model(), backend=backend, fullgraph=True)
answers = [step(compiled, x) for _ in range(3)]
with torch.profiler.profile(with_stack=True) as profile:
    answers += [step(Model(), x) for _ in range(4)]
profile.export_chrome_trace("profile.json")
with open("profile.json") as file:
    seen = sum(event.get("name", "").endswith(": activate") for event in json.load(file)["traceEvents"])
answers.append(step(Model(), x))
print(json.dumps({"answers": answers, "graphs": graphs, "frames": counters["frames"], "seen": seen}))
