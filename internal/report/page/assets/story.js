// One delivery's story, as a timeline and then in words.
"use strict";

function storyCard(story) {
  return el("article.card.story",
    el("h3", story.title, el("span.badge.state." + story.state.replace(" ", "-"), story.state)),
    story.detail && el("p.bad", fmt.sentence(story.detail)),
    facts([
      ["Event", el("code", story.marker)],
      ["Sender's ID", story.sender_id && el("code", story.sender_id)],
      ["Endpoint", `${story.endpoint}, in group ${story.group}`],
      ["Outcome", story.outcome],
    ]),
    timeline(story),
    el("ol.steps", story.steps.map((step) => el("li." + step.kind, el("time", fmt.moment(step.at)), el("i"),
      el("div", step.text, step.request && el("pre", step.request.join("\n")))))));
}

function timeline({ steps, faults, state }) {
  const unsettled = state === "lost" || state === "pending";
  const own = steps.filter((step) => step.kind !== "fault" && step.kind !== "remark");
  if (own.length === 0) return null;
  const from = Math.min(...own.map((step) => step.at));
  const length = Math.max(...own.map((step) => step.until), ...faults.map((fault) => (unsettled ? fault.to : fault.from))) - from || 0.001;
  const percent = (at) => Math.min(Math.max((100 * (at - from)) / length, 0), 100);
  const across = (start, end) => ({ left: percent(start) + "%", width: percent(end) - percent(start) + "%" });
  return el("div.timeline",
    faultLanes(faults.slice(0, 5), from, from + length),
    el("div.rail",
      faults.map((fault) => el("span", { style: { ...across(fault.from, fault.to), "--colour": `var(--${fault.kind})` } })),
      own.map((step) => el("i." + step.kind, { title: step.text, style: across(step.at, step.until) }))),
    el("p", el("span", fmt.moment(from)), el("span", fmt.seconds(length) + " later")));
}
