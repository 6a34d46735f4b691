"use strict";
// Users' text reaches the page through textContent alone, and is never handed to Plotly.

const { views, overlays } = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const INK = "#1c2430";
const SAFE = "#009e73";
const DASHES = { solid: "", dash: "6 3", dashdot: "6 2 2 2", dot: "2 2" };
const PRINT = { half: 330, third: 218, height: 200 }; // Pixels: the page's layout is not yet known.

const state = { view: null, cut: 0, prevalence: 0, printing: false };
const painters = { moving: new Map(), fixed: [] };

function element(tag, parent, text = "", className = "") {
  const made = parent.appendChild(document.createElement(tag));
  made.textContent = text;
  made.className = className;
  return made;
}

// Numbers, written as the library writes them.

function percent(share) {
  if (Number.isNaN(share)) return "undefined";
  if (share === 0 || share === 1) return `${100 * share}%`;
  const digits = share > 0.9 ? Math.max(3, 1 - Math.floor(Math.log10(1 - share))) : 3;
  return `${(100 * share).toPrecision(Math.min(digits, 17))}%`;
}

function amount(mass) {
  const rounding = mass >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
  return mass.toLocaleString("en-US", rounding);
}

function outcomes(view, cut, prevalence) {
  const pos = view.tp.at(-1);
  const neg = view.fp.at(-1);
  const counts = {
    sensitivity: [view.tp[cut], pos],
    fnr: [pos - view.tp[cut], pos],
    fpr: [view.fp[cut], neg],
    specificity: [neg - view.fp[cut], neg],
  };
  const rate = (name) => counts[name][0] / counts[name][1];
  const tp = prevalence * rate("sensitivity");
  const fn = prevalence * rate("fnr");
  const fp = (1 - prevalence) * rate("fpr");
  const tn = (1 - prevalence) * rate("specificity");
  return { counts, cells: { tp, fn, fp, tn }, precision: tp / (tp + fp), npv: tn / (tn + fn) };
}

function show(id, value, format) {
  byId(id).textContent = format(value);
  byId(id).dataset.value = value;
}

function showNumbers() {
  const { view, cut, prevalence } = state;
  const found = outcomes(view, cut, prevalence);
  show("threshold-value", view.thresholds[cut], () => view.condition + view.conditions[cut]);
  show("prevalence-value", prevalence, percent);
  for (const id of ["threshold", "prevalence"]) {
    byId(id).setAttribute("aria-valuetext", byId(`${id}-value`).textContent);
  }
  for (const [id, share] of Object.entries(found.cells)) show(id, 10000 * share, amount);
  for (const [id, [part, whole]] of Object.entries(found.counts)) {
    show(id, part / whole, percent);
    byId(`${id}-counts`).textContent = `${amount(part)} of ${amount(whole)}`;
  }
  show("alert_rate", found.cells.tp + found.cells.fp, percent);
  for (const id of ["precision", "npv"]) show(id, found[id], percent);
  byId("guarantees").querySelectorAll("p").forEach((line, i) => {
    const { limit, kept } = view.guarantees[i];
    line.textContent = `${kept[cut] ? "✓ Guaranteed (green):" : "✗ Not guaranteed here:"} ${limit}`;
    line.dataset.kept = Boolean(kept[cut]);
  });
}

// Charts.

function axis(spec) {
  const scaled = spec.log ? Math.log10 : Number;
  const ticks = spec.ticks.length
    ? { tickvals: spec.ticks.map((tick) => tick[0]), ticktext: spec.ticks.map((tick) => tick[1]) }
    : { nticks: 6 };
  return {
    title: { text: spec.label, standoff: 6 },
    type: spec.log ? "log" : "linear",
    range: [scaled(spec.low), scaled(spec.high)],
    fixedrange: true,
    automargin: true,
    tickangle: 0,
    zeroline: false,
    gridcolor: "#eceff3",
    ...ticks,
  };
}

function trace(series, position) {
  const clamp = { left: Math.min, right: Math.max }[series.side];
  const x = clamp ? series.x.map((value) => clamp(value, position)) : series.x;
  if (series.base) {
    const outline = { x: [...x, ...[...x].reverse()], y: [...series.y, ...[...series.base].reverse()] };
    return { ...outline, mode: "none", fill: "toself", fillcolor: series.colour, opacity: series.opacity };
  }
  const line = { color: series.colour, width: 2, shape: series.steps ? "vh" : "linear" };
  line.dash = DASHES[series.dash].replaceAll(" ", "px,") + (series.dash === "solid" ? "solid" : "px");
  const lone = x.filter((value) => value !== null).length === 1;
  return { x, y: series.y, mode: lone ? "markers" : "lines", line, marker: { color: series.colour } };
}

function paint(plot, chart, traces, shapes = []) {
  const layout = {
    xaxis: axis(chart.x),
    yaxis: axis(chart.y),
    shapes,
    margin: state.printing ? { l: 40, r: 14, t: 6, b: 32 } : { l: 54, r: 18, t: 8, b: 42 },
    font: { family: "inherit", size: state.printing ? 9 : 12, color: INK },
    showlegend: false,
    width: state.printing ? PRINT[plot.parentElement.className || "half"] : plot.clientWidth,
    height: state.printing ? PRINT.height : plot.clientHeight,
  };
  Plotly.react(plot, traces, layout, { staticPlot: true });
}

function swatch(parent, series) {
  const make = (tag, into, attributes) => {
    const made = into.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    return made;
  };
  make("line", make("svg", parent, { width: 22, height: 10 }), {
    x1: 0, x2: 22, y1: 5, y2: 5,
    stroke: series.colour,
    opacity: series.opacity,
    "stroke-width": series.base ? 10 : 2,
    "stroke-dasharray": DASHES[series.dash],
  });
}

function figure(parent, chart, className = "", extra = []) {
  const frame = element("figure", parent, "", className);
  const caption = element("figcaption", frame, chart.title);
  const plot = element("div", frame, "", "plot");
  plot.setAttribute("role", "img");
  plot.setAttribute("aria-label", `${chart.title}: ${chart.y.label} against ${chart.x.label}`);
  const legend = element("div", frame, "", "legend");
  for (const series of [...chart.series, ...extra].filter((one) => one.name)) {
    const entry = element("span", legend);
    swatch(entry, series);
    entry.append(series.name);
  }
  if (chart.note) element("small", frame, chart.note);
  return { plot, caption };
}

// Runs of thresholds that keep a guarantee, as [first, last] cuts.
function stretches(kept) {
  const found = [];
  kept.forEach((yes, cut) => {
    if (yes && kept[cut - 1]) found.at(-1)[1] = cut;
    else if (yes) found.push([cut, cut]);
  });
  return found;
}

function markers(key, chart) {
  const { view, cut } = state;
  const upright = (x0, x1, style) => ({ type: x0 === x1 ? "line" : "rect", x0, x1, yref: "paper", y0: 0, y1: 1, ...style });
  const shapes = [];
  if (key === "errors") {
    const ends = chart.series[0].x; // Cut i holds from entry i to entry i + 1.
    for (const [first, last] of view.guarantees.flatMap(({ kept }) => stretches(kept))) {
      const style = { fillcolor: SAFE, opacity: 0.14, line: { width: 0 }, layer: "below" };
      shapes.push(upright(ends[first], ends[last + 1], style));
    }
  }
  if (key === "scores" || key === "errors") {
    shapes.push(upright(view.positions[cut], view.positions[cut], { line: { color: INK, width: 1.5 } }));
  }
  return shapes;
}

function atPrevalence(chart) {
  const { view, prevalence } = state;
  const y = view.tp.map((_, cut) => outcomes(view, cut || 1, prevalence).precision);
  const [curve, chance] = chart.series;
  return [{ ...curve, y }, { ...chance, y: [prevalence, prevalence] }];
}

function painter(key, chart, { plot, caption }) {
  return () => {
    const { view, cut, prevalence } = state;
    const series = key === "pr" ? atPrevalence(chart) : chart.series;
    if (key === "pr") caption.textContent = `Precision-recall, ${percent(prevalence)} positive`;
    const traces = series.map((one) => trace(one, view.positions[cut]));
    const curve = series.find((one) => one.tracked);
    if (curve) {
      const marker = { color: INK, size: 11, line: { color: "#fff", width: 2 } };
      const y = key === "pr" && cut === 0 ? null : curve.y[cut];
      traces.push({ x: [curve.x[cut]], y: [y], mode: "markers", marker, cliponaxis: false });
    }
    paint(plot, chart, traces, markers(key, chart));
  };
}

// Numbers follow a slider at once. Charts follow one in each frame, so that the slider never waits.
const stale = new Set();

function paintNext() {
  const [key] = stale;
  stale.delete(key);
  painters.moving.get(key)?.();
  if (stale.size) requestAnimationFrame(paintNext);
}

function moved(keys) {
  showNumbers();
  if (!stale.size) requestAnimationFrame(paintNext);
  for (const key of keys) stale.add(key);
}

function paintAll() {
  for (const repaint of [...painters.moving.values(), ...painters.fixed]) repaint();
}

// Controls. The threshold slider runs from low scores to high ones, whichever way they point.

function sliderPlace(view, cut) {
  return view.lowerIsPositive ? cut - view.first : view.tp.length - 1 - cut;
}

function setUpSliders(view) {
  const last = view.tp.length - 1 - view.first;
  Object.assign(byId("threshold"), { max: last, value: sliderPlace(view, view.start) });
  byId("guarantees").replaceChildren();
  for (const { kept } of view.guarantees) {
    const stops = stretches(kept)
      .map((cuts) => cuts.map((cut) => sliderPlace(view, cut)).sort((a, b) => a - b))
      .sort((a, b) => a[0] - b[0])
      .map(([from, to]) => [(100 * (from - 0.5)) / last, (100 * (to + 0.5)) / last])
      .map(([from, to]) => `#dde1e7 0 ${from}%, ${SAFE} 0 ${to}%,`);
    element("div", byId("guarantees"), "", "track").style.background =
      `linear-gradient(to right, ${stops.join(" ")} #dde1e7 0 100%)`;
    element("p", byId("guarantees"));
  }
  const lowest = Math.min(-4, Math.floor(Math.log10(view.prevalence)) - 1);
  Object.assign(byId("prevalence"), { min: lowest, value: Math.log10(view.prevalence) });
  byId("prevalence-ticks").replaceChildren();
  for (let power = lowest; power < 0; power += Math.ceil(-lowest / 5)) {
    const tick = element("span", byId("prevalence-ticks"), `${Number(`1e${power + 2}`)}%`);
    tick.style.left = `${100 * (1 - power / lowest)}%`;
  }
}

function open(view) {
  Object.assign(state, { view, cut: view.start, prevalence: view.prevalence });
  setUpSliders(view);
  showNumbers();
  byId("charts").querySelectorAll(".plot").forEach((plot) => Plotly.purge(plot));
  byId("charts").replaceChildren();
  painters.moving.clear();
  const safe = { name: "Guaranteed", colour: SAFE, opacity: 0.2, base: [], dash: "solid" };
  for (const [key, chart] of Object.entries(view.charts)) {
    const width = ["roc", "pr", "det"].includes(key) ? "third" : "";
    const frame = figure(byId("charts"), chart, width, key === "errors" && view.guarantees.length ? [safe] : []);
    frame.plot.id = `chart-${key}`;
    painters.moving.set(key, painter(key, chart, frame));
  }
  paintAll();
}

byId("threshold").addEventListener("input", ({ target }) => {
  const { view } = state;
  state.cut = view.lowerIsPositive ? target.valueAsNumber + view.first : sliderPlace(view, target.valueAsNumber);
  moved(["scores", "errors", "roc", "pr", "det"]);
});
byId("prevalence").addEventListener("input", ({ target }) => {
  state.prevalence = Number((10 ** target.valueAsNumber).toPrecision(3));
  moved(["pr"]);
});
byId("reset").addEventListener("click", () => open(state.view));
byId("view").addEventListener("change", ({ target }) => open(views[target.selectedIndex]));
addEventListener("resize", paintAll);
for (const event of ["beforeprint", "afterprint"]) {
  addEventListener(event, () => {
    state.printing = event === "beforeprint";
    paintAll();
  });
}

// The table of classes.

function sortKey(cell) {
  const { key } = cell.dataset;
  return key === undefined ? cell.textContent : Number(key.replace("inf", "Infinity"));
}

function sortBy(table, heading) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const rows = [...table.tBodies[0].rows].map((row) => [sortKey(row.cells[heading.cellIndex]), row]);
  rows.sort(([a], [b]) => {
    if (typeof a === "string") return sign * a.localeCompare(b, "en", { numeric: true });
    return Number.isNaN(a) - Number.isNaN(b) || sign * (a - b) || 0; // What is undefined goes last.
  });
  table.tBodies[0].append(...rows.map(([, row]) => row));
}

function setUpClasses(table) {
  for (const heading of table.tHead.rows[0].cells) {
    heading.addEventListener("click", () => sortBy(table, heading));
  }
  for (const { cells: [cell] } of table.tBodies[0].rows) {
    const index = views.findIndex((view) => view.name === cell.textContent);
    if (index < 0) continue;
    cell.replaceChildren();
    element("button", cell, views[index].name).addEventListener("click", () => {
      byId("view").selectedIndex = index;
      open(views[index]);
      byId("explorer").scrollIntoView();
      byId("view").focus({ preventScroll: true });
    });
  }
}

if (byId("classes")) setUpClasses(byId("classes"));
for (const view of views) element("option", byId("view"), view.name);
byId("choice").hidden = views.length < 2;
for (const { title, charts } of overlays) {
  element("h3", byId("overlays"), title);
  const row = element("div", byId("overlays"), "", "charts");
  for (const chart of charts) {
    const { plot } = figure(row, chart);
    painters.fixed.push(() => paint(plot, chart, chart.series.map((series) => trace(series))));
  }
}
byId("view").selectedIndex = Math.max(0, views.findIndex((view) => view.guarantees.length));
if (views.length) open(views[byId("view").selectedIndex]);
else byId("explorer").hidden = true;
