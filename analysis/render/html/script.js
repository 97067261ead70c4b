// Adds sorting and charts to a page whose tables are complete without it. Names only ever become text nodes.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const SVG_TAGS = new Set(["svg", "g", "rect", "line", "text", "title", "polyline", "polygon", "circle"]);
const TIME_UNITS = ["ns", "µs", "ms", "s"];
const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB"];
const FRAME_HEIGHT = 23;
const LETTER_WIDTH = 8;
const NARROWEST_FRAME = 1 / 1500;

function make(tag, attributes = {}, ...children) {
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.append(...children);
  return element;
}

function scaled(value, step, units) {
  let unit = 0;
  for (; Math.abs(value) >= 999.5 && unit < units.length - 1; unit++) value /= step;
  return `${unit ? value.toPrecision(Math.abs(value) < 999.5 ? 3 : 6) : Math.round(value)} ${units[unit]}`;
}

const time = (ns) => scaled(ns, 1000, TIME_UNITS);
const count = (number) => number.toLocaleString("en");
const greatest = (numbers) => numbers.reduce((a, b) => Math.max(a, b), -Infinity);
const least = (numbers) => numbers.reduce((a, b) => Math.min(a, b), Infinity);
const scale = (low, high, from, to) => (value) =>
  high > low ? from + ((value - low) / (high - low)) * (to - from) : (from + to) / 2;
const sectionNamed = (title) =>
  [...document.querySelectorAll("h2")].find((heading) => heading.firstChild.data === title)?.parentNode;

// Tables

// The number that a cell such as "1,200", "3.5 ms" or "12%" shows. A dash sorts last.
function shownValue(text) {
  const [number, unit] = text.replaceAll(",", "").split(" ");
  const factor = 1000 ** Math.max(TIME_UNITS.indexOf(unit), 0) * 1024 ** Math.max(BYTE_UNITS.indexOf(unit), 0);
  return Number.isNaN(parseFloat(number)) ? -Number.MAX_VALUE : parseFloat(number) * factor;
}

function sortBy(table, title) {
  const isText = title.classList.contains("text");
  const before = title.getAttribute("aria-sort");
  const ascending = before ? before === "descending" : isText;
  const keyOf = (cell) => (isText ? cell.textContent : (cell.exact ?? shownValue(cell.textContent)));
  const compare = isText ? new Intl.Collator("en", { numeric: true }).compare : (a, b) => a - b;
  const rows = [...table.tBodies[0].rows].map((row) => ({ row, key: keyOf(row.cells[title.cellIndex]) }));

  rows.sort((a, b) => compare(a.key, b.key) * (ascending ? 1 : -1));
  for (const { row } of rows) table.tBodies[0].append(row);
  for (const other of title.parentNode.cells) other.removeAttribute("aria-sort");
  title.setAttribute("aria-sort", ascending ? "ascending" : "descending");
}

function makeSortable(table) {
  for (const title of table.tHead.rows[0].cells) {
    title.replaceChildren(make("button", {}, title.textContent));
    title.onclick = () => sortBy(table, title);
  }
}

function addSearch(section, rows) {
  const input = make("input", { type: "search", placeholder: "Filter names", "aria-label": "Filter names" });
  input.oninput = () => {
    const wanted = input.value.trim().toLowerCase();
    for (const row of rows) row.hidden = !row.textContent.toLowerCase().includes(wanted);
  };
  section.prepend(input);
}

// Distributions: a bin is [from_ns, to_ns, count], and time is on a logarithmic axis.

const axisOf = (range) => [range.bins[0][0] / 1.1, range.bins.at(-1)[1] * 1.1];
const logScale = (range, from, to) => {
  const x = scale(...axisOf(range).map(Math.log1p), from, to);
  return (ns) => x(Math.log1p(ns));
};

// Heights go by the square root, so that one slow call shows beside thousands of fast ones.
function bars(range, x, top, bottom) {
  const most = greatest(range.bins.map((bin) => bin[2]));
  return range.bins.map(([from, to, calls]) => {
    const height = Math.max(2, Math.sqrt(calls / most) * (bottom - top));
    const width = Math.max(1, (x(to) - x(from)) * 0.88);
    return make("rect", { class: from > range.p99 ? "bar tail" : "bar", x: x(from), y: bottom - height, width, height });
  });
}

function distributionChart(range) {
  const x = logScale(range, 30, 1130);
  const chart = make("svg", { viewBox: "0 0 1160 124" }, make("line", { class: "rule", x2: 1160, y1: 104, y2: 104 }));
  const label = (at, y, text) => chart.append(make("text", { x: at, y, "text-anchor": "middle" }, text));
  const [low, high] = axisOf(range);
  let taken = -Infinity;

  bars(range, x, 22, 104).forEach((bar, i) => {
    const [from, to, calls] = range.bins[i];
    bar.append(make("title", {}, `${count(calls)} from ${time(from)} to ${time(to)}`));
    chart.append(bar);
  });
  for (let i = 0; i <= 8; i++) {
    const ns = (low + 1) * ((high + 1) / (low + 1)) ** (i / 8) - 1;
    label(x(ns), 120, time(ns));
  }
  for (const name of ["p50", "p99", "max"]) {
    const at = x(range[name]);
    if (at - taken < 80) continue;
    chart.append(make("line", { class: "marker", x1: at, x2: at, y1: 18, y2: 104 }));
    label((taken = at), 13, `${name} ${time(range[name])}`);
  }
  return chart;
}

function enrichRow(row, range, titles, most) {
  titles.forEach((title, column) => {
    const cell = row.cells[column];
    if (typeof range[title] === "number") cell.exact = range[title];
    if (title in most) {
      cell.classList.add("share");
      cell.style.setProperty("--share", `${(100 * range[title]) / (most[title] || 1)}%`);
    }
  });
  const drawn = range.bins.length ? bars(range, logScale(range, 0, 130), 0, 18) : [];
  row.append(make("td", {}, make("svg", { viewBox: "0 0 130 18" }, ...drawn)));
}

// The table's rows are data.ranges, in the same order.
function enrichRanges(section) {
  const head = section.querySelector("thead tr");
  const titles = [...head.cells].map((cell) => cell.textContent);
  const rows = [...section.querySelectorAll("tbody tr")];
  const most = Object.fromEntries(["total", "self"].map((key) => [key, greatest(data.ranges.map((r) => r[key]))]));
  const detail = make("div", { id: "distribution" });
  const choose = (index) => {
    const range = data.ranges[index];
    const note = ` ${count(range.count)} finished; orange is past p99; heights go by the square root of the count`;
    rows.forEach((row, i) => row.classList.toggle("chosen", i === index));
    detail.replaceChildren(make("h3", {}, make("span", {}, range.name), make("small", {}, note)));
    if (range.bins.length) detail.append(distributionChart(range));
  };

  head.append(make("th", { class: "text" }, "distribution"));
  rows.forEach((row, i) => {
    enrichRow(row, data.ranges[i], titles, most);
    row.tabIndex = 0;
    row.onclick = row.onfocus = () => choose(i);
  });
  section.querySelector("h2").append(make("small", {}, "Click a column to sort, a row for its distribution"));
  section.append(detail);
  addSearch(section, rows);
  choose(0);
}

// Flame graph

// Tasks run side by side, so a frame may have to be wider than its own time.
function linkParents(node, parent) {
  node.parent = parent;
  for (const child of node.children) linkParents(child, node);
  node.width = Math.max(node.total, node.children.reduce((sum, child) => sum + child.width, 0));
}

const hueOf = (name) => [...name].reduce((hash, letter) => (hash * 31 + letter.codePointAt(0)) % 9973, 7) % 360;

const namesIn = (node) => [node.name, ...node.children.flatMap(namesIn)];

// For each name, how many of its first letters it shares with another.
function sharedStarts(names) {
  const sorted = [...new Set(names)].sort().map((name) => [...name]);
  const shared = (a, b = []) => (a.findIndex((letter, i) => letter !== b[i]) + 1 || a.length + 1) - 1;
  return new Map(sorted.map((name, i) => [name.join(""), Math.max(shared(name, sorted[i - 1]), shared(name, sorted[i + 1]))]));
}

// A frame cuts the end off its name. If that would hide where it differs from another, the middle goes instead.
function frameLabel(name, shared, room) {
  const letters = [...name];
  const kept = Math.floor(room / 3);
  if (letters.length <= room || shared < room - 4) return name;
  return [...letters.slice(0, kept), "…", ...letters.slice(Math.max(kept, shared - kept))].join("");
}

function describe(node) {
  const whole = `${node.name}: ${time(node.total)}, ${((100 * node.total) / data.tree.total).toFixed(1)}%`;
  return node.parent ? `${whole}; self ${time(node.self)}; ${count(node.count)} finished` : whole;
}

function drawFlame(flame, focus) {
  const path = [];
  const room = document.querySelector("main").clientWidth / LETTER_WIDTH;
  let rows = 0;
  const addFrame = (node, depth, left, width) => {
    const frame = make("button", { title: describe(node) }, frameLabel(node.name, flame.shared.get(node.name), width * room));
    frame.style.cssText = `top:${depth * FRAME_HEIGHT}px;left:${100 * left}%;width:${100 * width}%`;
    frame.style.setProperty("--hue", hueOf(node.name));
    frame.classList.toggle("above", depth < path.length || !node.parent);
    frame.onclick = () => drawFlame(flame, node);
    frame.onmouseenter = frame.onfocus = () => (flame.nextSibling.textContent = frame.title);
    flame.append(frame);
    rows = Math.max(rows, depth + 1);
  };
  const addBranch = (node, depth, left) => {
    if (!(node.width / focus.width >= NARROWEST_FRAME)) return;
    addFrame(node, depth, left, node.width / focus.width);
    for (const child of node.children) {
      addBranch(child, depth + 1, left);
      left += child.width / focus.width;
    }
  };

  flame.replaceChildren();
  for (let node = focus.parent; node; node = node.parent) path.unshift(node);
  path.forEach((node, depth) => addFrame(node, depth, 0, 1));
  addBranch(focus, path.length, 0);
  flame.style.height = `${rows * FRAME_HEIGHT}px`;
  flame.nextSibling.textContent = describe(focus);
}

function flameSection() {
  const flame = make("div", { id: "flame" });
  const heading = make("h2", {}, "Flame graph", make("small", {}, "Click a frame to zoom in, one above it to zoom out"));
  const section = make("section", {}, heading, flame, make("p", { class: "hint" }));
  linkParents(data.tree, null);
  flame.shared = sharedStarts(namesIn(data.tree));
  drawFlame(flame, data.tree);
  return section;
}

// Counters: a point is [ns, min, mean, max], and each process has a line.

function counterValue(key, value) {
  if (/(^|_)bytes$/.test(key)) return scaled(value, 1024, BYTE_UNITS);
  if (/(^|_)ns$/.test(key)) return time(value);
  return value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });
}

function counterLine(series, index, x, y) {
  const trace = (column) => series.points.map((point) => `${x(point[0])},${y(point[column])}`);
  const last = series.points.at(-1);
  const line = make("g", {}, make("title", {}, `pid ${series.pid}`),
    make("polygon", { points: [...trace(3), ...trace(1).reverse()].join(" ") }),
    make("polyline", { points: trace(2).join(" ") }),
    make("circle", { cx: x(last[0]), cy: y(last[2]), r: 2.5 }));
  line.style.color = index ? `hsl(${222 + index * 137} 60% 52%)` : "var(--accent)";
  return line;
}

function counterChart(lines, first, last) {
  const { name, key } = lines[0];
  const points = lines.flatMap((series) => series.points);
  const [low, high] = [Math.min(0, least(points.map((p) => p[1]))), greatest(points.map((p) => p[3]))];
  const y = scale(low, high, 72, 8);
  const chart = make("svg", { viewBox: "0 0 280 92" });

  for (const value of new Set([low, high])) {
    chart.append(make("line", { class: "rule", x1: 60, x2: 276, y1: y(value), y2: y(value) }),
      make("text", { x: 55, y: y(value) + 4, "text-anchor": "end" }, counterValue(key, value)));
  }
  chart.append(make("text", { x: 60, y: 88 }, time(first)), make("text", { x: 276, y: 88, "text-anchor": "end" }, time(last)),
    ...lines.map((series, i) => counterLine(series, i, scale(first, last, 60, 276), y)));
  return make("div", {}, make("h3", {}, name, make("small", {}, ` ${key}`)), chart);
}

function addCounterCharts(section) {
  const groups = new Map();
  const times = data.series.flatMap((series) => [series.points[0][0], series.points.at(-1)[0]]);
  const note = `Since the run's first event; a line for each process${data.more_series ? `, the first ${data.series.length} only` : ""}`;

  for (const series of data.series) {
    const id = JSON.stringify([series.cat, series.name, series.key]);
    groups.set(id, [...(groups.get(id) ?? []), series]);
  }
  const charts = [...groups.values()].map((lines) => counterChart(lines, least(times), greatest(times)));
  section.querySelector("h2").append(make("small", {}, note));
  section.querySelector("h2").after(make("div", { class: "charts" }, ...charts));
}

document.querySelectorAll("table").forEach(makeSortable);
if (sectionNamed("Ranges")) enrichRanges(sectionNamed("Ranges"));
if (data.tree.total) document.querySelector("main").prepend(flameSection());
if (data.series.length && sectionNamed("Counters")) addCounterCharts(sectionNamed("Counters"));
if (sectionNamed("Processes")) document.querySelector("main").append(sectionNamed("Processes"));
