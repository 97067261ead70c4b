"""`report --format html`, opened from a file in headless Chromium."""

import html
import json
import os
import re
import shutil
from pathlib import Path

import foreign
import harness
import pytest
from harness import OUT, library, run, script, tracectl

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync""".split()
HELPERS = """
    const all = (selector, root = document) => [...root.querySelectorAll(selector)];
    const texts = (selector, root) => all(selector, root).map((element) => element.textContent);
    const click = (selector, text, root) => all(selector, root).find((e) => e.textContent === text).click();
    const ranges = sectionNamed("Ranges");
    const names = () => texts("tbody tr:not([hidden]) td:first-child", ranges);
"""


def record(steps):
    preload = f"{harness.PRELOAD}:{library('fake_clock')}"
    assert run(script(steps), True, LD_PRELOAD=preload, clock="monotonic", counters=0).returncode == 0


def write_page(*arguments):
    tracectl("report", OUT, "--format", "html", "-o", "report.html", *arguments)
    return Path("report.html").read_text()


def in_browser(body, *arguments):
    """What a function with this body returns in the page, whose own script must have raised nothing."""
    browser = shutil.which("chromium") or pytest.skip("there is no chromium on PATH")
    watch = "<script>const errors = []; onerror = (message) => errors.push(message);</script>"
    probe = f"""<script>{HELPERS}
        document.documentElement.dataset.result = JSON.stringify([errors, (() => {{ {body} }})()]);</script>"""
    Path("probed.html").write_text(write_page(*arguments).replace("<title>", watch + "<title>", 1) + probe)
    flags = [*FLAGS, f"--user-data-dir={Path('profile').resolve()}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
    result = run([browser, *flags, "--dump-dom", Path("probed.html").resolve().as_uri()])
    found = re.search(r'<html[^>]* data-result="([^"]*)"', result.stdout)
    assert found, result.stderr[-2000:]
    errors, value = json.loads(html.unescape(found[1]))
    assert errors == []
    return value


def chart_data(*arguments):
    return harness.strict_json(re.search(r'id="data">(.*?)</script>', write_page(*arguments), re.S)[1])


def test_sorting_filtering_and_zooming():
    # The totals of a and b are shown alike, so only their exact values order them.
    record("push top push a work 2000000 push leaf work 1000000 pop pop push b work 3001000 pop pop pairs 3 c")
    seen = in_browser("""
        const width = (name) => all("#flame button").find((e) => e.textContent === name)?.offsetWidth ?? 0;
        const shares = () => ["a", "b", "leaf"].map((name) => Math.round(100 * width(name) / width("all threads")));
        const seen = {first: names(), whole: shares()};
        for (const [key, title] of [["name", "name"], ["down", "total"], ["up", "total"]]) {
            click("th button", title, ranges);
            seen[key] = names();
        }
        click("td", "leaf", ranges);
        seen.chosen = texts("#distribution h3 span");
        click("#flame button", "a");
        seen.zoomed = shares();
        click("#flame button", "all threads");
        seen.back = shares();
        Object.assign(ranges.querySelector("input"), {value: " LEAF"}).dispatchEvent(new Event("input"));
        return {...seen, filtered: names(), whole_note: texts(".whole"), losses: texts("#losses")};""")
    order = ["top", "b", "a", "leaf", "c"]
    assert seen == {
        "first": order,
        "name": sorted(order),
        "down": order,
        "up": order[::-1],
        "chosen": ["leaf"],
        "whole": [50, 50, 17],
        "zoomed": [100, 0, 33],
        "back": [50, 50, 17],
        "filtered": ["leaf"],
        "whole_note": ["nothing lost"],
        "losses": [],
    }


def test_names_stay_text_and_losses_come_first():
    names = ["</script><img src=x>", "<!--<script>", "</title><i>&amp;\"'\\", "__proto__", "é\n\u202e"]
    steps = [word for name in names for word in ("mark", name, "push", name, "work", "1000000", "pop")]
    record([*steps, "pop"])
    seen = in_browser("""return {
        table: names(), marks: texts("td:first-child", sectionNamed("Marks")), flame: texts("#flame button").slice(1),
        elements: all("img, i, link, [src], [href]").length, scripts: all("script").length,
        losses: texts("header + #losses p")};""")
    shown = sorted([*names[:-1], "é\\n\\u202e"])
    assert [sorted(seen[place]) for place in ("table", "marks", "flame")] == [shown] * 3
    assert (seen["elements"], seen["scripts"]) == (0, 4)
    assert seen["losses"] == ["Unmatched pops or stops: 1 (they had no range to end)"]


def test_a_page_with_no_events_says_so():
    record("pairs 1 a")
    assert in_browser('return texts("main > p");', "--name", "absent") == ["No events match."]


def test_bins_hold_every_duration():
    record("push a work 100000 pop " * 20 + "push a work 50000000 pop")
    (row,) = chart_data()["ranges"]
    fast, slow = row["bins"]
    assert (fast[2], slow[2]) == (20, 1)
    assert (fast[0], slow[1]) == (row["min"], row["max"] + 1)
    assert 100000 < fast[1] < 120000 and 40000000 < slow[0] < 50000000


def test_downsampling_keeps_a_spike():
    Path("spike.c").write_text("""#include <libtrace/libtrace.h>
        int main(void) {
            for (int i = 0; i < 50000; i++)
                LIBTRACE_COUNT("queue", libtrace_int("<b>", i == 31234 ? 900000 : i));
        }""")
    program = foreign.compile_c("spike.c", "spike", f"-I{harness.SOURCE}/include", "-ldl")
    harness.trace([program], counters=0)
    (series,) = chart_data()["series"]
    times, lows, _, highs = map(list, zip(*series["points"]))
    assert 2 <= len(times) <= 256 and times == sorted(times) and lows == sorted(lows)
    assert (lows[0], max(highs)) == (0, 900000)
    seen = in_browser('return [texts(".charts h3"), texts(".charts text")[1], all("polyline")[0].points.length];')
    assert seen == [["queue <b>"], "900K", len(times)]


def test_narrow_frames_show_where_long_names_differ():
    kernels = ["k" * 200 + kind + "k" * 200 for kind in ("<float>", "<int>", "<half>")]
    record([word for name in kernels for word in ("push", name, "work", 1000000, "pop")])
    labels = in_browser('return texts("#flame button");')[1:]
    assert sorted(re.search("<.", label[:30])[0] for label in labels) == ["<f", "<h", "<i"]
