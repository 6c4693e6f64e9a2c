// The page of one run, from its verdict down to how to run it again.
"use strict";

pages.run = (doc) => [
  runBanner(doc),
  doc.answers && section("What it would take", null, card(tiles(doc.answers.map((a) => [a.label, a.value, a.note])))),
  problems(doc),
  doc.log && section("The end of the sender's log", null, el("pre", doc.log.join("\n"))),
  doc.charts && [outcomes(doc), overTime(doc), distributions(doc), stories(doc), checks(doc)],
  doc.summary.run && setUp(doc),
];

function runBanner(doc) {
  const s = doc.summary;
  const context = s.run ? ["target " + s.target, s.sqs && "SQS " + s.sqs, "seed " + doc.seed, fmt.date(s.started), fmt.seconds(s.duration)] : [];
  if (document.body.dataset.poll) context.push(el("a", { href: "/index.html" }, "all runs"));
  return banner(doc, s.scenario, context,
    list(s.reasons.slice(1)),
    s.description && el("p.note", s.description),
    s.forecast && el("div.caveat", el("b", doc.caveat), list(s.forecast.assumptions)));
}

function problems({ summary: s, means, stories }) {
  const failed = (s.checks ?? []).filter((check) => check.verdict === "fail");
  const missed = (s.expectations ?? []).filter((expectation) => expectation.verdict === "fail");
  const why = (check) => (check.must_fail ? "this scenario exists to show it" : check.known && "a known failure of this target");
  return failed.length + missed.length > 0 && section(s.forecast ? "What would fail" : "What failed", null,
    failed.map((check) => el("div.card.problem." + (why(check) ? "expected" : ""),
      el("h3", el("code", check.name), el("span.bad", fmt.plural(check.violations, "violation", "violations")), el("small", why(check))),
      el("p.note", "It demands: ", means[check.name]),
      table(4, ["Event", "Sender's ID", "Group", "What happened"], check.examples.map((example) => {
        const id = stories.find((story) => story.event === example.event)?.sender_id;
        return [el("code", example.marker), id ? el("code", id) : "–", example.group, el("span.prose", example.detail)];
      })))),
    missed.map((expectation) => el("div.card.problem",
      el("h3", el("code", expectation.expect), el("span.bad", "observed " + expectation.observed)),
      el("p.note", "The scenario expects this."))));
}

function outcomes(doc) {
  const { metrics: m, groups } = doc.summary;
  const words = { accepted: "accepted", declined: "declined", unknown: "unknown", unsent: doc.verdict === "running" ? "to come" : "unsent" };
  const events = Object.entries(words).filter(([outcome]) => m[outcome]).map(([outcome, word]) => `${fmt.count(m[outcome])} ${word}`);
  const row = (name) => {
    const g = groups[name];
    return [name, outcomeBar(g), fmt.count(g.deliveries), ...stateCells(g), countCell(g.attempts), timeCell(g.latency?.p50), timeCell(g.latency?.p99)];
  };
  const headings = ["Group", "", "Deliveries", "Delivered", "Rejected", "Exhausted", "Lost", "Pending", "Attempts", "p50", "p99"];
  const [first, rest] = [doc.groups.slice(0, 12), doc.groups.slice(12)];
  const others = doc.group_count > doc.groups.length ? `, of ${fmt.count(doc.group_count)} in summary.json` : "";
  return section("Where every delivery ended", `Of ${fmt.plural(m.planned, "event", "events")} planned: ${events.join(", ") || "none sent"}.`, card(
    tiles(Object.entries(states).map(([state, meaning]) => [
      [swatch(state), state], fmt.count(m[state]), m[state] ? `${fmt.percent(m[state], m.deliveries)} ${meaning}` : meaning,
      m[state] === 0 ? "zero" : state === "lost" ? "bad" : "",
    ])),
    first.length > 1 ? table(2, headings, first.map(row)) : outcomeBar(m),
    rest.length > 0 && fold("groups", `${rest.length} more groups${others}`, () => table(2, headings, rest.map(row)))));
}

const answerColours = { "2xx": "delivered", "3xx": "teal", "4xx": "rejected", 408: "brown", 429: "yellow", "5xx": "orange", timeout: "purple", connection: "pink" };

function overTime({ charts: c, verdict, summary: { metrics: m, duration, unfelt } }) {
  const points = verdict === "running" ? c.backlog.length : busyPoints(c);
  // A reading stands for a whole step, so the last one is repeated at that step's end.
  const x = Array.from({ length: points + 1 }, (_, i) => i * c.step);
  const line = (label, values, colour, more) => ({ label, values: [...values.slice(0, points), values[points - 1]], colour, ...more });
  const end = x.at(-1);
  const quiet = points < c.backlog.length ? ` Nothing changed from ${fmt.seconds(end)} until the run ended, at ${fmt.seconds(duration)}.` : "";
  const over = (title, lines, more) => chart({ title, x, lines, faults: c.faults, xRange: [0, end], sync: "time", height: 130, steps: true, ...more });
  const latency = (name, colour) => line(name, c.latency.map((point) => point?.[name] ?? null), colour);
  const answers = ["2xx", "3xx", "4xx", "408", "429", "5xx", "timeout", "connection"].filter((kind) => c.answers[kind]);
  return section("Over time", `In steps of ${fmt.seconds(c.step)} from the start of the load.${quiet}`, card(
    tiles([
      m.throughput != null && ["Throughput", fmt.rate(m.throughput), "deliveries"],
      ["Peak backlog", fmt.count(m.max_backlog), "unsettled at once"],
      ["Redeliveries", fmt.count(m.redeliveries), fmt.plural(m.duplicates, "duplicate", "duplicates")],
      m.dlq != null && ["Dead letters", fmt.count(m.dlq), "seen in the DLQ"],
      m.drain_time != null && ["Drain", fmt.seconds(m.drain_time), "after the load"],
      m.recovery_time != null && !unfelt && ["Recovery", fmt.seconds(m.recovery_time), "after the last fault"],
    ]),
    faultLanes(c.faults, 0, end),
    over("Rates, per second", [line("delivered", c.delivered, "delivered", { fill: true }), line("accepted", c.accepted, "blue"), line("offered", c.offered, "text", { dash: true })], { height: 150 }),
    answers.length > 0 && over("The receiver's answers, per second", answers.map((kind) => line(kind, c.answers[kind], answerColours[kind])), { stack: true }),
    over("Backlog", [line("unsettled deliveries", [0, ...c.backlog], "blue", { fill: true })], { height: 110, steps: false }),
    m.latency && over("Latency, by scheduled time", [latency("p50", "teal"), latency("p90", "blue"), latency("p99", "purple")], { log: true, steps: false, format: fmt.seconds }),
    m.dlq > 0 && over("DLQ arrivals, per second", [line("dead letters", c.dlq, "exhausted", { fill: true })], { height: 100 })));
}

function distributions({ charts: c, summary: { metrics: m } }) {
  const times = { latency: "Delivered", first_attempt: "First attempt", accept: "Publish answered", dlq_latency: "In the DLQ", lag: "Sent by the generator" };
  return section("Latency and attempts", "Every time runs from the event's scheduled time, so a slow sender cannot hide by holding up the load.", card(
    el("div.columns",
      c.latency_curve && curveChart("Latency", [{ label: "delivered", colour: "blue", curve: c.latency_curve }]),
      attemptBars([{ counts: m.by_attempts ?? [], colour: "blue" }]),
      c.dlq_latency_curve && curveChart("Time to the DLQ", [{ label: "dead letters", colour: "exhausted", curve: c.dlq_latency_curve }], { log: false })),
    table(1, ["Time until", "p50", "p90", "p99", "p99.9", "max"], Object.entries(times).filter(([name]) => m[name]).map(([name, label]) =>
      [[label, " ", el("code.zero", name)], ...["p50", "p90", "p99", "p999", "max"].map((p) => fmt.seconds(m[name][p]))]))));
}

function stories(doc) {
  const isFirst = (story, i) => !story.check || doc.stories.findIndex((other) => other.check === story.check) === i;
  const more = doc.stories.filter((story, i) => !isFirst(story, i));
  return doc.stories.length > 0 && section("Single events", ["For any other, run ", el("code", "hookforge explain RUN EVENT"), "."],
    el("div.stories", doc.stories.filter(isFirst).map(storyCard)),
    more.length > 0 && fold("stories", fmt.plural(more.length, "more failing event", "more failing events"), () => el("div.stories", more.map(storyCard))));
}

function checks({ summary: s, means }) {
  const verdict = (word) => badge({ verdict: word, word: s.forecast && ["pass", "fail"].includes(word) ? "would " + word : word, forecast: !!s.forecast });
  const found = (check) => [
    check.violations > 0 && el("span.bad", fmt.plural(check.violations, "violation", "violations") + " "),
    check.reason,
    check.excused > 0 && fold("excused " + check.name, fmt.count(check.excused) + " excused",
      () => list((check.excused_examples ?? []).map((example) => `${example.marker}: ${example.detail}`))),
  ];
  return section("Checks and expectations", null, card(table(4, ["", "Check", "Found", "What it demands"], [
    ...s.checks.map((check) => [verdict(check.verdict), el("code", check.name), el("div.prose", found(check)), el("span.prose.note", means[check.name])]),
    ...s.expectations.map((e) => [verdict(e.verdict), el("code.prose", e.expect), el("div.prose", [e.observed, e.reason].filter(Boolean).join("; ")), el("span.note", "The scenario expects this.")]),
  ])));
}

function setUp({ summary: s, seed, sources, files }) {
  const used = (usage) => usage && `${fmt.seconds(usage.cpu)} of CPU, ${fmt.bytes(usage.peak_memory)} at most`;
  const m = s.metrics;
  return section("The set-up", null, card(
    facts([
      ["Run it again", s.rerun && el("pre.command", s.rerun)],
      ["Target", s.target + (s.sqs ? ", SQS " + s.sqs : "")],
      ["Seed", seed],
      ["Host", hostText(s.host)],
      ["HookForge", s.version],
      ["Labels", labelsText(s.labels)],
      ["The sender used", used(s.usage?.sender)],
      ["The harness used", used(s.usage?.harness)],
      ["Connections", m.connections != null && `${fmt.count(m.connections)}, with at most ${fmt.count(m.max_concurrency ?? 0)} requests open at one endpoint`],
      ["SQS requests", m.sqs_requests != null && fmt.count(m.sqs_requests)],
      ["Peak in flight", m.max_in_flight != null && fmt.plural(m.max_in_flight, "message", "messages")],
      ["Stray requests", m.strays && `${fmt.count(m.strays)} without this run's marker`],
      ["Notes", list(s.notes?.map((note) => `At ${fmt.seconds(note.at)}: ${note.text}`))],
      ["Files", files.length > 0 && el("span.links", files.map((name) => el("a", { href: "./" + name }, name)))],
    ]),
    Object.entries(sources).map(([name, text], i) => fold(name, name, () => el("pre", text), i === 0))));
}
