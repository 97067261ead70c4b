#!/usr/bin/env python3
"""Draws how long one kind of range takes: its distribution, and its percentiles over time."""

import argparse

import libtrace
import matplotlib
import numpy
from matplotlib import pyplot, ticker

PERCENTILES = (50, 90, 99)
MOST_WINDOWS, RANGES_PER_WINDOW = 50, 100

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("path", help="a trace file, or a directory, of which the newest run is read")
parser.add_argument("name", help="the range, as tracectl report shows it")
parser.add_argument("-o", "--output", default="latency.png", help="the picture (%(default)s)")
options = parser.parse_args()

try:
    trace = libtrace.read(options.path, last=True, args=False)
except libtrace.TraceError as error:
    parser.error(str(error))
ranges = trace.ranges.query("counted")
domain, _, plain = options.name.partition(":")
in_domain = (ranges["cat"] == "nvtx") & (ranges["source"] == domain) & (ranges["name"] == plain)
exact = ranges["name"] == options.name  # a name may hold a colon itself
chosen = ranges[exact if exact.any() else in_domain]
if len(domains := chosen.query("cat == 'nvtx'")["source"].unique()) > 1:
    parser.error(f"several NVTX domains have that name; try {[f'{each}:{options.name}' for each in domains]}")
if chosen.empty:
    parser.error(f"no finished range is named {options.name!r}; try {list(ranges['name'].unique()[:10])}")
offsets = chosen["process"].map(trace.processes["timeline_offset_ns"])  # each host has a clock of its own
chosen = chosen.assign(ts_ns=chosen["ts_ns"] + offsets).sort_values("ts_ns")
seconds = (chosen["ts_ns"] - chosen["ts_ns"].min()).to_numpy() / 1e9
ms = chosen["dur_ns"].clip(lower=1).to_numpy() / 1e6  # a logarithmic axis has no zero
# Windows hold equally many ranges, so that each has enough for a 99th percentile.
windows = numpy.array_split(numpy.arange(len(ms)), numpy.clip(len(ms) // RANGES_PER_WINDOW, 1, MOST_WINDOWS))
edges = [*(seconds[window[0]] for window in windows), seconds[-1]]

matplotlib.use("Agg")
matplotlib.rcParams["text.parse_math"] = False  # a name's "$" is text
figure, (over_time, histogram) = pyplot.subplots(
    1, 2, sharey=True, width_ratios=(3, 1), figsize=(11, 4.5), layout="constrained"
)
over_time.plot(seconds, ms, ".", color="0.6", markersize=2.5, zorder=0)
histogram.hist(ms, numpy.geomspace(ms.min() / 1.1, ms.max() * 1.1, 60), orientation="horizontal", color="0.7")
for color, percent in enumerate(PERCENTILES):
    by_window = [numpy.percentile(ms[window], percent, method="inverted_cdf") for window in windows]
    overall = numpy.percentile(ms, percent, method="inverted_cdf")
    over_time.stairs(by_window, edges, baseline=None, color=f"C{color}", linewidth=1.8)
    histogram.axhline(overall, color=f"C{color}", label=f"p{percent}  {overall:.4g} ms")
over_time.set(xlabel="seconds since the first began", ylabel="duration, ms", yscale="log")
over_time.yaxis.set(major_locator=ticker.LogLocator(subs=(1, 2, 5), numticks=20), major_formatter="{x:g}")
over_time.yaxis.set_minor_formatter(ticker.NullFormatter())
over_time.annotate(f"  slowest: {ms.max():.4g} ms", (seconds[ms.argmax()], ms.max()), va="center")
histogram.set(xlabel="ranges")
histogram.legend(title="whole run")
figure.suptitle(f"Latency of {options.name} (n = {len(ms):,})")
try:
    figure.savefig(options.output, dpi=120)
except (OSError, ValueError) as error:
    parser.error(f"cannot write {options.output}: {error}")
print(options.output)
