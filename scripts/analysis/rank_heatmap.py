#!/usr/bin/env python3
"""Draws how long one range took on each rank, step by step: a slow rank is a row, a slow step a column."""

import argparse

import libtrace
import matplotlib
import numpy
from matplotlib import pyplot, ticker

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("path", help="a directory, of which the newest job is read")
parser.add_argument("name", help="a range that each step has once; whole steps look alike, since ranks wait")
parser.add_argument("-o", "--output", default="rank_heatmap.png", help="the picture (%(default)s)")
options = parser.parse_args()

try:
    trace = libtrace.read(options.path, last=True, args=False)
except libtrace.TraceError as error:
    parser.error(str(error))
ranges = trace.ranges.query("not forwarded")
domain, _, plain = options.name.partition(":")
in_domain = (ranges["cat"] == "nvtx") & (ranges["source"] == domain) & (ranges["name"] == plain)
exact = ranges["name"] == options.name  # a name may hold a colon itself
chosen = ranges[exact if exact.any() else in_domain].sort_values("ts_ns")
if len(domains := chosen.query("cat == 'nvtx'")["source"].unique()) > 1:
    parser.error(f"several NVTX domains have that name; try {[f'{each}:{options.name}' for each in domains]}")
if not chosen["counted"].any():
    names = list(ranges.query("counted")["name"].unique()[:10])
    parser.error(f"no finished range is named {options.name!r}; try {names}")
chosen = chosen[chosen["rank"] >= 0]
if chosen.empty:
    parser.error(f"no process with {options.name!r} has a rank: set RANK, or start the job with mpirun or srun")

# A range within a finished one of its name is part of the same step.
ends = (chosen["ts_ns"] + chosen["dur_ns"]).where(chosen["counted"] & ~chosen["is_async"], 0)
reach = ends.groupby([chosen["process"], chosen["tid"]]).cummax()
chosen = chosen[chosen["is_async"] | (chosen["ts_ns"] + chosen["dur_ns"] >= reach)]

# Steps are matched by their number, because hosts share no clock. What a rank did not finish stays NaN.
chosen = chosen.assign(step=chosen.groupby("rank").cumcount() + 1, ms=chosen["dur_ns"].where(chosen["counted"]) / 1e6)
size = max(trace.processes["world_size"].max(), trace.processes["rank"].max() + 1)
table = chosen.pivot(index="rank", columns="step", values="ms").reindex(range(int(size)))
ms = table.to_numpy(dtype=float)
ranks, steps = ms.shape

matplotlib.use("Agg")
matplotlib.rcParams["text.parse_math"] = False  # a name's "$" is text
figure, (heat, means) = pyplot.subplots(1, 2, sharey=True, width_ratios=(6, 1), figsize=(11, 5), layout="constrained")
# One hiccup must not wash out the rest.
ceiling = numpy.nanpercentile(ms, 99.5)
image = heat.imshow(ms, aspect="auto", cmap="YlOrRd", vmax=ceiling, extent=(0.5, steps + 0.5, ranks - 0.5, -0.5))
heat.set(xlabel="step (grey: missing or unfinished)", ylabel="rank", facecolor="0.75")
for axis in heat.xaxis, heat.yaxis:
    axis.set_major_locator(ticker.MaxNLocator(16, integer=True, min_n_ticks=1))
means.barh(table.index, table.mean(axis=1), color="0.5")
means.set(xlabel="mean, ms")
figure.colorbar(image, ax=means, label="duration, ms", extend="max")
figure.suptitle(f"{options.name}, by rank and step")
try:
    figure.savefig(options.output, dpi=120)
except (OSError, ValueError) as error:
    parser.error(f"cannot write {options.output}: {error}")
print(options.output)
