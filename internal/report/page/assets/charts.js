// Charts, on uPlot. Colours are the names of the style sheet's variables.
"use strict";

// The style sheet gives .lanes the same margins.
const axisWidth = 56;
const rightPadding = 14;

function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue("--" + name).trim();
}

// chart draws lines over x. Each is {label, values, colour, dash, fill, points}.
// Options: title, x, lines, format, formatX, xSplits, xRange, height, log, stack, steps, faults, sync.
function chart(spec) {
  const { x, format = fmt.number, formatX = fmt.seconds } = spec;
  const lines = spec.lines.filter(Boolean);
  const where = el("output");
  const readings = lines.map(() => el("output"));
  const legend = el("div.legend", where, lines.map((line, i) =>
    el("span", el("i.swatch." + (line.dash ? "dashed" : ""), { style: { color: `var(--${line.colour})` } }), line.label, readings[i])));
  const holder = el("div.plot", { role: "img", ariaLabel: spec.title, style: { height: (spec.height ?? 150) + "px" } });

  const showReadings = ({ cursor: { idx } }) => {
    where.textContent = idx == null ? "" : formatX(x[idx]);
    readings.forEach((reading, i) => {
      const value = lines[i].values[idx];
      reading.textContent = value == null ? "" : format(value);
    });
  };
  whenPlaced.push(() => {
    const size = () => ({ width: holder.clientWidth, height: holder.clientHeight });
    const drawn = spec.stack ? stacked(lines) : lines;
    const options = { ...size(), ...plotOptions(spec, drawn, format, formatX) };
    options.hooks = { setCursor: [showReadings], drawClear: [(plot) => shade(plot, spec.faults ?? [])] };
    const plot = new uPlot(options, [x, ...drawn.map((line) => line.values.map((v) => (spec.log && v <= 0 ? null : v)))], holder);
    // A live page draws new charts under a pointer that has not moved.
    plot.over.addEventListener("mouseenter", (event) => plot.over.dispatchEvent(new MouseEvent("mousemove", event)));
    const observer = new ResizeObserver(() => plot.width !== holder.clientWidth && holder.clientWidth > 0 && plot.setSize(size()));
    observer.observe(holder);
    cleanUps.push(() => (observer.disconnect(), plot.destroy()));
  });
  return el("figure", el("figcaption", el("h3", spec.title), legend), holder);
}

// stacked sums the lines, and puts the tallest first so that the others paint over it.
function stacked(lines) {
  let sums = [];
  return lines.map((line) => ({ ...line, values: (sums = line.values.map((v, i) => v + (sums[i] ?? 0))) })).reverse();
}

function plotOptions(spec, lines, format, formatX) {
  const axis = { stroke: colour("muted"), font: "11px " + getComputedStyle(document.body).fontFamily, ticks: { show: false }, gap: 4 };
  const decades = (_plot, _axis, low, high) => {
    const [first, last] = [Math.round(Math.log10(low)), Math.round(Math.log10(high))];
    const every = last - first > 5 ? 2 : 1;
    return Array.from({ length: Math.floor((last - first) / every) + 1 }, (_, i) => 10 ** (first + i * every));
  };
  const clock = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 21600, 43200, 86400, 604800, 2592000];
  const label = format === fmt.seconds ? format : fmt.compact;
  return {
    legend: { show: false },
    padding: [8, rightPadding, 0, 0],
    cursor: { y: false, drag: { x: false }, points: { show: !spec.stack && undefined, size: 6 }, sync: spec.sync && { key: spec.sync } },
    scales: {
      x: { time: false, range: spec.xRange },
      y: spec.log
        ? { distr: 3, range: (_, low, high) => [10 ** Math.floor(Math.log10(low ?? 0.001)), 10 ** Math.ceil(Math.log10(high ?? 1) + 0.01)] }
        : { range: (_, _low, high) => [0, (high || 1) * 1.1] },
    },
    axes: [
      { ...axis, size: 24, space: 64, grid: { show: false }, values: (_, splits) => splits.map(formatX),
        ...(spec.xSplits ? { splits: () => spec.xSplits } : formatX === fmt.seconds && { incrs: clock }) },
      { ...axis, size: axisWidth, space: 24, grid: { stroke: colour("grid"), width: 1 }, values: (_, splits) => splits.map((v) => (v == null ? "" : label(v))),
        ...(spec.log && { splits: decades, filter: (_, splits) => splits }) },
    ],
    series: [{}, ...lines.map((line) => ({
      stroke: colour(line.colour),
      width: spec.stack ? 0 : 1.75,
      dash: line.dash && [5, 4].map((length) => length * devicePixelRatio),
      fill: spec.stack ? colour(line.colour) : line.fill && colour(line.colour) + "2e",
      // A reading with no neighbours makes no line.
      points: { show: !!line.points, size: line.points ? 7 : 4, fill: colour(line.colour), filter: line.points ? null : lonePoints(line.values) },
      ...(spec.steps && { paths: uPlot.paths.stepped({ align: 1 }) }),
    }))],
  };
}

function lonePoints(values) {
  const lone = values.flatMap((v, i) => (v != null && values[i - 1] == null && values[i + 1] == null ? [i] : []));
  return lone.length ? () => lone : null;
}

function shade(plot, faults) {
  const { ctx, bbox } = plot;
  ctx.save();
  for (const kind of new Set(faults.map((fault) => fault.kind))) {
    ctx.beginPath(); // one path a kind, so that overlaps do not darken
    for (const fault of faults.filter((fault) => fault.kind === kind)) {
      const [from, to] = [fault.from, fault.to].map((at) => Math.min(plot.valToPos(at, "x", true), bbox.left + bbox.width));
      ctx.rect(from, bbox.top, Math.max(to - from, 2), bbox.height);
    }
    ctx.fillStyle = colour(kind) + "22";
    ctx.fill();
  }
  ctx.restore();
}

// busyPoints leaves out the end of a run in which the harness only waited to be sure.
function busyPoints(c) {
  const rates = [c.offered, c.accepted, c.delivered, c.retries, c.dlq, ...Object.values(c.answers ?? {})].filter(Boolean);
  const last = c.backlog.findLastIndex((level, i) => level !== (c.backlog[i - 1] ?? 0) || rates.some((rate) => rate[i] > 0));
  const faultsEnd = Math.max(0, ...c.faults.map((fault) => fault.to / c.step));
  const points = Math.ceil(Math.max(last + 1, faultsEnd) * 1.08) + 1;
  return points < 0.85 * c.backlog.length ? points : c.backlog.length;
}

// faultLanes names the shaded faults above the charts: a lane for each name, on the same axis.
function faultLanes(faults, start, end) {
  const lanes = new Map();
  for (const fault of faults) lanes.set(fault.label, [...(lanes.get(fault.label) ?? []), fault]);
  const percent = (at) => Math.min(Math.max((100 * (at - start)) / (end - start), 0), 100);
  return lanes.size > 0 && el("div.lanes", [...lanes].map(([label, spans]) => {
    const [{ from, to, kind }] = spans;
    const when = spans.length > 1 ? `${spans.length} times` : `${fmt.seconds(from)} to ${fmt.seconds(to)}`;
    return el("div.lane", { style: { "--colour": `var(--${kind})` } },
      el("p", { style: { "--start": percent(from) + "%" } }, el("span", { title: label }, el("b", label), " ", when)),
      spans.map((span) => el("i", { style: { left: percent(span.from) + "%", width: percent(span.to) - percent(span.from) + "%" } })));
  }));
}

// curveChart draws {label, colour, dash, curve} by percentile, on an axis that gives each further nine equal room.
function curveChart(title, lines, more) {
  const nines = (percent) => -Math.log10(1 - percent / 100);
  const percents = [...new Set(lines.flatMap((line) => line.curve.map((point) => point.percent)))].sort((a, b) => a - b);
  return chart({
    title, x: percents.map(nines), xSplits: [50, 90, 99, 99.9].map(nines), xRange: [0, 3.08], height: 180, log: true,
    format: fmt.seconds, formatX: (x) => "p" + fmt.number(100 - 100 / 10 ** x),
    lines: lines.map((line) => ({ ...line, values: percents.map((p) => line.curve.find((point) => point.percent === p)?.time ?? null) })),
    ...more,
  });
}
