// A list of runs: a suite's index, the dashboard's, or every suite in a folder.
"use strict";

pages.suite = (doc) => {
  const { runs, baseline } = doc;
  const distinct = (read) => [...new Set(runs.map(read).filter(Boolean))].slice(0, 3);
  const sum = (name) => runs.reduce((total, run) => total + (run.counts[name] ?? 0), 0);
  const intended = runs.filter((run) => run.on_purpose).reduce((total, run) => total + run.counts.lost, 0);
  const note = (state) => (state === "lost" && intended ? `${fmt.count(intended)} of them on purpose` : states[state]);
  const troubled = runs.filter((run) => run.attention);
  const started = runs.filter((run) => run.version).map((run) => run.started).sort()[0];
  return [
    banner(doc, doc.title, [...distinct((run) => run.version && run.setting), started && fmt.date(started)],
      baseline && el("p.baseline", el("a", { href: "./" + baseline.link }, "Against the baseline"), " ", badge(baseline))),
    troubled.length > 0 && section("What needs attention", null, troubled.map(troubleCard)),
    runs.length > 0 && section("Scenarios", null, card(
      tiles(Object.keys(states).map((state) => [[swatch(state), state], fmt.count(sum(state)), note(state), sum(state) ? "" : "zero"])),
      runTable(runs))),
    started && section("The set-up", null, card(facts([
      ["Host", distinct((run) => hostText(run.host)).join("; ")],
      ["HookForge", distinct((run) => run.version).join("; ")],
      ["Labels", distinct((run) => labelsText(run.labels)).join("; ")],
    ]))),
    doc.folders?.map(folderCard),
  ];
};

function runLink(run) {
  return el("a", { href: run.link, title: run.description }, run.scenario);
}

function troubleCard(run) {
  return el("div.card.problem." + (tone(run) === "fail" || run.regressions ? "" : "expected"),
    el("h3", badge(run), runLink(run)),
    run.verdict !== "pass" && el("p.lines", fmt.sentence(run.reason)),
    list(run.regressions?.slice(0, 5).map((text) => "Against the baseline, " + text)));
}

function runTable(runs) {
  const headings = ["", "Scenario", "", "Delivered", "Rejected", "Exhausted", "Lost", "Pending", "p99", "Time"];
  return table(3, headings, runs.map((run) => {
    const name = [runLink(run), run.on_purpose && el("small", " fails on purpose"), run.regressions && el("small.bad", " got worse")];
    return run.ran
      ? [badge(run), name, outcomeBar(run.counts), ...stateCells(run.counts), timeCell(run.latency?.p99), fmt.seconds(run.duration)]
      : [badge(run), name, el("span.aside.note", { title: run.reason }, run.reason), ...Array(7).fill("")];
  }));
}

function folderCard(folder, i) {
  const summary = [folder.word && badge(folder), el("b", folder.name), el("span.note", fmt.date(folder.started)), el("span.note", folder.reason)];
  return el("div.card.folder", fold(folder.name, summary,
    () => [runTable(folder.runs), folder.link && el("p", el("a", { href: folder.link }, "The suite's page"))], i === 0));
}
