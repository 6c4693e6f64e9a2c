// Runs against their baseline, each pair overlaid.
"use strict";

pages.comparison = (doc) => {
  const worse = (pair) => pair.regressions?.length > 0;
  const pairs = [...doc.pairs.filter(worse), ...doc.pairs.filter((pair) => !worse(pair))];
  const summary = (pair) => [
    badge(standing(pair)),
    el("b", pair.new.scenario),
    el("span.note", pair.base.word === pair.new.word ? pair.new.word : `${pair.base.word} → ${pair.new.word}`),
  ];
  return [
    banner(doc, pairs.length === 1 ? pairs[0].new.scenario : "Against the baseline", ["comparison"], list(doc.remarks.map(fmt.sentence))),
    pairs.map((pair, i) => el("div.card.folder", fold(pair.new.scenario, summary(pair), () => pairParts(pair), i === 0 || (worse(pair) && i < 5)))),
  ];
};

function standing(pair) {
  if (pair.regressions?.length > 0) return { verdict: "fail", word: "worse" };
  if (pair.undecided) return { verdict: "inconclusive", word: "undecided" };
  return pair.new.ran ? { verdict: "pass", word: "no worse" } : { verdict: "skipped", word: "not run" };
}

function pairParts({ base, new: next, changes, regressions, undecided }) {
  const sides = [{ run: base, label: "base", colour: "muted", dash: true }, { run: next, label: "new", colour: "blue" }];
  const about = (run) => [run.setting, run.version, labelsText(run.labels), fmt.date(run.started)].filter(Boolean).join(" · ");
  const curves = sides.map((side) => ({ ...side, curve: side.run.charts?.latency_curve ?? roughCurve(side.run.latency) }));
  const full = curves.every((side) => side.run.charts);
  return [
    regressions?.length > 0 && el("div.bad", list(regressions.map(fmt.sentence))),
    undecided && el("p", "The new run is inconclusive: ", fmt.sentence(next.reason)),
    table(4, ["", "Verdict", "Deliveries", "Run"], sides.map(({ run, label }) => [el("b", label), badge(run), outcomeBar(run.counts), el("span.prose.note", about(run))])),
    changes?.length > 0 && el("div.columns.wide",
      table(1, ["Metric", "Base", "New", "Change", "Limit"], changes.toSorted((a, b) => b.regressed - a.regressed).map((c) =>
        marked(c.regressed ? "bad" : "", [el("code", c.metric), c.base, c.new, c.change, el("span.note", c.limit)]))),
      el("div",
        base.latency && next.latency && curveChart("Latency", curves.map((side) => (full ? side : { ...side, curve: roughCurve(side.run.latency), points: true }))),
        attemptBars(sides.map(({ run, colour }) => ({ counts: run.by_attempts ?? [], colour }))))),
    overlays(sides.filter((side) => side.run.charts), next.scenario),
    base.ran && !base.charts && el("p.note", "The baseline kept only its summary, so it has no lines over time."),
  ];
}

// roughCurve is as much of the distribution as a summary holds.
function roughCurve(latency) {
  return latency ? [[50, "p50"], [90, "p90"], [99, "p99"], [99.9, "p999"]].map(([percent, name]) => ({ percent, time: latency[name] })) : [];
}

// overlays puts runs on one time axis, though their steps may differ.
function overlays(sides, sync) {
  if (sides.length === 0) return null;
  const all = sides.map((side) => side.run.charts);
  const end = Math.max(...all.map((c) => c.step * busyPoints(c)));
  const step = Math.max(Math.min(...all.map((c) => c.step)), end / 800);
  const x = Array.from({ length: Math.round(end / step) + 1 }, (_, i) => i * step);
  const { faults } = all.at(-1);
  const over = (title, read, more) => chart({
    title, x, faults, sync, xRange: [0, end], height: 130, steps: true, ...more,
    lines: sides.map((side, i) => {
      const values = read(all[i]);
      return { ...side, values: x.map((at) => values[Math.floor(at / all[i].step + 1e-6)] ?? null) };
    }),
  });
  return [
    faultLanes(faults, 0, end),
    over("Delivered, per second", (c) => c.delivered),
    over("Retries, per second", (c) => c.retries),
    over("Backlog", (c) => [0, ...c.backlog], { steps: false }),
    over("p99 latency, by scheduled time", (c) => c.latency.map((point) => point?.p99), { log: true, steps: false, format: fmt.seconds }),
  ];
}
