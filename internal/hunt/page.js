// The page of a hunt.
"use strict";

pages.hunt = (doc) => {
  const [found, tried] = [doc.found ?? [], doc.tried ?? []];
  const count = (verdict) => tried.filter((run) => run.verdict === verdict).length;
  return [
    banner({ verdict: doc.verdict, word: doc.verdict, reason: doc.reason }, "Hunt in " + doc.target,
      ["seed " + doc.seed, fmt.date(doc.started), fmt.seconds(doc.duration)]),
    found.length > 0 && section("What was found", "Each is an ordinary scenario, to keep as a regression test.", found.map(findingCard)),
    section("What was tried", "A combination is two things that one delivery met, such as a 429 and then a reset, or a kill while a 503 was open.",
      tiles([
        ["Runs", fmt.count(tried.length), `${count("pass")} passed, ${count("fail")} failed`],
        ["Inconclusive", fmt.count(count("inconclusive")), "never a finding"],
        ["Combinations seen", fmt.count(doc.seen), "in decided runs"],
      ]),
      card(
        doc.unhunted && el("p.bad", "Not hunted, since the profile's known_failures could be in any scenario: " + doc.unhunted.join(", ")),
        tried.length > 0 && fold("runs", "Every run", () => table(4, ["Scenario", "Verdict", "Chaos", "Why"], tried.map((run) => [
          el("a", { href: `./tried/${run.name}.yaml` }, run.name), badge(run), (run.faults ?? ["none"]).join(", "), el("span.prose", run.reason),
        ])), tried.length <= 50),
        doc.unseen?.length > 0 && fold("unseen", fmt.plural(doc.unseen.length, "combination was", "combinations were") + " planned, but not seen", () => list(doc.unseen)))),
    section("The set-up", null, card(facts([
      ["HookForge", doc.version],
      ["Labels", labelsText(doc.labels)],
      ["Hunt again", el("pre.command", doc.rerun)],
    ]))),
  ];
};

function findingCard(finding) {
  return card(
    el("h3", badge({ verdict: "fail" }), " " + [finding.check, ...(finding.also ?? [])].join(", ")),
    facts([
      ["What happened", [fmt.sentence(finding.detail) + " ", el("a", { href: `./runs/${finding.run}/report.html` }, "See the run")]],
      ["Found after", fmt.seconds(finding.found_after)],
      ["Shrunk to", finding.size + (finding.cut_short ? ", when the hunt ended" : "")],
      ["Failed again", finding.runs ? `in ${finding.failed} of ${fmt.plural(finding.runs, "run", "runs")}` : "it was not run again"],
      ["Run it", el("pre.command", finding.rerun)],
      ["Its scenario", el("pre.command", finding.scenario)],
    ]));
}
