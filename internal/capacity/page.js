// The page of a capacity search, or of a sweep of them.
"use strict";

pages.capacity = (doc) => [
  banner({ verdict: doc.verdict, word: doc.word, reason: doc.answer }, "Capacity of " + doc.scenario,
    ["target " + doc.target, "SQS " + doc.sqs, fmt.date(doc.started), fmt.seconds(doc.duration)],
    doc.description && el("p.note", doc.description)),
  doc.sweep ? sweepSections(doc) : searchParts(doc, 0).map(([title, note, content]) => section(title, note, card(content))),
  doc.caveats.length > 0 && section("What to keep in mind", null, card(list(doc.caveats))),
  section("The set-up", null, card(facts([
    ["Host", hostText(doc.host)],
    ["HookForge", doc.version],
    ["Labels", labelsText(doc.labels)],
    ["Search again", el("pre.command", doc.rerun)],
  ]))),
];

// searchParts lists the [title, note, content] of one search.
function searchParts({ results, tables, legend }, i) {
  const [result, { steps, curve }] = [results[i], tables[i]];
  const ofBasis = (basis) => (result.figures ?? []).filter((figure) => figure.basis === basis).map((figure) => [figure.name, figure.value, figure.note]);
  const [measured, extrapolated] = [ofBasis("measured"), ofBasis("extrapolated")];
  return [
    result.warnings && ["A check failed under load", null, result.warnings.map((text) => el("p.bad", text))],
    curve?.length > 1 && ["Latency against offered rate", "Each point is a real run. Latency runs from an event's scheduled time to its delivery.", rateCharts(result, curve)],
    result.limit && ["Limited by " + result.limit.name, null, el("p", result.limit.evidence, result.lower_bound && " The figure is only a lower bound.")],
    measured.length > 0 && ["Measured", null, tiles(measured)],
    extrapolated.length > 0 && ["Extrapolated", "Worked out from the measurements, and not itself observed.", tiles(extrapolated)],
    result.steps.length > 0 && ["The steps, in order", legend, stepRows(result.steps, steps)],
  ].filter(Boolean);
}

// rateZones parts the rates at the knee, the highest that held, and the lowest that failed.
function rateZones({ knee, max_rate: highest }, failed, end) {
  const holds = "Holds up to " + fmt.rate(highest);
  const held = knee < highest
    ? [{ from: 0, to: knee, kind: "delivered", label: "The knee is at " + fmt.rate(knee) }, { from: knee, to: highest, kind: "exhausted", label: holds }]
    : [{ from: 0, to: highest, kind: "delivered", label: knee ? holds + ", the knee" : holds }];
  return [...held, { from: failed, to: end, kind: "lost", label: "Does not hold" }].filter((zone) => zone.from < zone.to);
}

function rateCharts(result, curve) {
  const x = curve.map((step) => step.rate);
  const end = x.at(-1) * 1.05;
  const zones = rateZones(result, x.find((rate) => rate > result.max_rate), end);
  const line = (label, colour, read, more) => curve.some((step) => read(step) != null) && { label, colour, points: true, values: curve.map((step) => read(step) ?? null), ...more };
  const over = (title, lines, more) => lines.some(Boolean) && chart({ title, x, lines, faults: zones, xRange: [0, end], formatX: fmt.rate, sync: "rate " + result.value, ...more });
  const share = (rate) => (100 * rate) / end + "%";
  return [
    el("div.lanes", zones.map((zone) => el("div.lane", { style: { "--colour": `var(--${zone.kind})` } },
      el("p", { style: { "--start": share(zone.from) } }, el("span", { title: zone.label }, el("b", zone.label))),
      el("i", { style: { left: share(zone.from), width: share(zone.to - zone.from) } })))),
    over("Latency, by events offered", [["p50", "teal"], ["p90", "blue"], ["p99", "purple"]].map(([p, colour]) => line(p, colour, (step) => step.latency?.[p])),
      { log: true, format: fmt.seconds, height: 240 }),
    over("Deliveries a second", [line("settled", "delivered", (step) => step.settled_rate), line("offered", "text", (step) => step.offered_rate, { dash: true, points: false })]),
    over("CPU, in cores", [line("sender", "blue", (step) => step.sender?.cores), line("harness", "orange", (step) => step.harness?.cores)], { height: 120 }),
  ];
}

function stepRows(steps, [headings, ...rows]) {
  return table(2, headings, rows.map(([rate, outcome, ...numbers], i) => [
    el("a", { href: `./${steps[i].dir}/report.html` }, rate),
    steps[i].outcome === "held" ? badge({ verdict: "pass", word: outcome }) : el("span.prose", outcome),
    ...numbers,
  ]));
}

function sweepSections(doc) {
  const [headings, ...rows] = doc.sweep_table;
  const bars = doc.results.map((result, i) => [
    el("span", { title: result.value }, result.value.length > 24 ? result.value.slice(0, 23) + "…" : result.value),
    el("div.track", el("i", { style: { width: (100 * result.max_rate) / (doc.max_rate || 1) + "%", background: "var(--blue)" } })),
    el("b", rows[i][2]), el("small"),
  ]);
  const best = doc.results.findIndex((result) => result.max_rate === doc.max_rate);
  return [
    section("The highest rate, by " + doc.sweep, null, card(el("div.bars", bars), table(2, headings, rows))),
    section("Each search", null, doc.results.map((result, i) => el("div.card.folder",
      fold("value " + i, [el("b", `${doc.sweep}=${result.value}`), el("span.note", rows[i][2]), result.warnings && el("span.bad", "a check failed")], () => [
        el("p", result.answer),
        searchParts(doc, i).map(([title, note, content]) => [el("h3", title), note && el("p.note", note), content]),
      ], i === best)))),
  ];
}
