// The parts that every kind of page is made of.
"use strict";

const states = {
  delivered: "taken by the receiver",
  rejected: "refused for good",
  exhausted: "out of attempts",
  lost: "dropped by the sender",
  pending: "not yet settled",
};

function tone(headline) {
  if (headline.forecast) return "forecast";
  return headline.word === "known failure" ? "inconclusive" : headline.verdict;
}

function badge(headline) {
  return el("span.badge." + tone(headline), headline.word ?? headline.verdict);
}

// banner opens a page: a verdict, what it is of, and its reason in one sentence.
function banner(headline, title, context, ...more) {
  return el("header.banner." + tone(headline),
    el("p.context", el("b", "HookForge"), context.filter(Boolean).map((part) => el("span", part))),
    el("h1", headline.word && badge(headline), el("span", title)),
    el("p.reason", fmt.sentence(headline.reason)),
    more);
}

function section(title, note, ...content) {
  return el("section", el("h2", title), note && el("p.note", note), content);
}

function card(...content) {
  return el("div.card", content);
}

// tiles takes [label, value, note, class] for each headline figure.
function tiles(list) {
  return el("div.tiles", list.filter(Boolean).map(([label, value, note, kind = ""]) =>
    el("div.tile." + kind, el("span", label), el("b", value), el("small", note))));
}

// table right-aligns the columns after the first so many.
function table(textColumns, headings, rows) {
  const cells = (tag, row) => row.map((cell, i) => el(tag + (i < textColumns ? "" : ".number"), cell));
  return el("div.scroll", el(textColumns === headings.length ? "table.wordy" : "table",
    el("thead", el("tr", cells("th", headings))),
    el("tbody", rows.map((row) => el("tr." + (row.kind ?? ""), cells("td", row))))));
}

function marked(kind, row) {
  return Object.assign(row, { kind });
}

// facts takes [name, value] pairs, and leaves out those without a value.
function facts(pairs) {
  return el("dl.facts", pairs.filter((pair) => pair?.[1]).map(([name, value]) => [el("dt", name), el("dd", value)]));
}

function list(texts) {
  return texts?.length > 0 && el("ul.list", texts.map((text) => el("li", text)));
}

function swatch(colour) {
  return el("i.swatch", { style: { background: `var(--${colour})` } });
}

function countCell(n, kind = "") {
  return el("span." + (n ? kind : "zero"), fmt.count(n));
}

function timeCell(seconds) {
  return seconds == null ? el("span.zero", "–") : fmt.seconds(seconds);
}

function stateCells(counts) {
  return Object.keys(states).map((state) => countCell(counts[state], state === "lost" ? "bad" : ""));
}

// outcomeBar shows where deliveries ended. Even one in a million keeps a visible sliver.
function outcomeBar(counts) {
  return el("div.bar", Object.keys(states).filter((state) => counts[state] > 0).map((state) =>
    el("i", {
      title: `${fmt.count(counts[state])} ${state}`,
      style: { "flex-grow": (1000 * counts[state]) / counts.deliveries, background: `var(--${state})` },
    })));
}

// attemptBars takes one or more {counts, colour}, where counts[n] deliveries had n attempts.
function attemptBars(sets) {
  const sum = (counts) => counts.reduce((a, b) => a + b, 0);
  const rows = [];
  for (let n = 0; n < Math.max(...sets.map((set) => set.counts.length)); n++) {
    if (!sets.some((set) => set.counts[n])) continue;
    sets.forEach(({ counts, colour }, i) => {
      const count = counts[n] ?? 0;
      const width = count ? `max(2px, ${(100 * count) / sum(counts)}%)` : "0";
      rows.push(el("span", i === 0 && (n === 30 ? "30+" : String(n))),
        el("div.track", el("i", { style: { width, background: `var(--${colour})` } })),
        el("b", fmt.count(count)), el("small", fmt.percent(count, sum(counts))));
    });
  }
  return el("figure", el("figcaption", el("h3", "Attempts per delivery")), rows.length ? el("div.bars", rows) : el("p.note", "No deliveries."));
}

function hostText(host) {
  return host.os && [`${host.os}/${host.arch}`, fmt.plural(host.cpus, "CPU", "CPUs"), host.model].filter(Boolean).join(", ");
}

function labelsText(labels) {
  return Object.entries(labels ?? {}).map(([key, value]) => `${key}=${value}`).join(", ");
}
