// The shell: elements, numbers, and drawing the page from its document.
"use strict";

// pages holds, by kind, the function that turns a document into elements.
const pages = {};

// el("td.number", {title}, ...children) builds an element. Strings become text, never markup.
function el(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag);
  node.className = classes.filter(Boolean).join(" ");
  if (children[0]?.constructor === Object) {
    const { style, ...properties } = children.shift();
    Object.assign(node, properties);
    for (const [key, value] of Object.entries(style ?? {})) node.style.setProperty(key, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child != null && child !== false && child !== ""));
  return node;
}

// These mirror the Go package "format".
const fmt = {
  count: (n) => Math.round(n).toLocaleString("en-US"),
  number: (x) => (Math.abs(x) >= 100 ? fmt.count(x) : String(Number(x.toPrecision(3)))),
  compact: (x) => x.toLocaleString("en-US", { notation: "compact", maximumSignificantDigits: 3 }),
  rate: (x) => fmt.number(x) + "/s",
  plural: (n, one, many) => `${fmt.count(n)} ${n === 1 ? one : many}`,
  moment: (s) => s.toFixed(3) + "s",
  bytes: (n) => (n < 2 ** 30 ? fmt.number(n / 2 ** 20) + " MB" : fmt.number(n / 2 ** 30) + " GB"),
  date: (text) => new Date(text).toISOString().slice(0, 16).replace("T", " ") + " UTC",
  sentence: (text) => (/[.!?]$|\n/.test(text) ? text : text + "."),
  percent(part, whole) {
    const share = (100 * part) / Math.max(whole, 1);
    if (part > 0 && share < 0.01) return "<0.01%";
    return part < whole && share > 99.9 ? ">99.9%" : fmt.number(share) + "%";
  },
  seconds(s) {
    if (s === 0) return "0s";
    if (s < 0.001) return fmt.number(s * 1e6) + "µs";
    if (s < 0.9995) return fmt.number(s * 1e3) + "ms";
    if (s < 100) return fmt.number(s) + "s";
    const [whole, large, small] = s < 3600 ? [Math.round(s), "m", "s"] : [Math.round(s / 60), "h", "m"];
    return Math.floor(whole / 60) + large + (whole % 60 ? (whole % 60) + small : "");
  },
};

// whenPlaced queues work that needs its element's size. cleanUps undo it before the next drawing.
const whenPlaced = [];
const cleanUps = [];
const opened = new Map();

// fold is a <details> that stays as the reader left it when the page is drawn again. Its content is built on first opening.
function fold(key, summary, content, open = false) {
  const details = el("details", { open: opened.get(key) ?? open }, el("summary", summary));
  const fill = () => details.open && details.children.length === 1 && details.append(el("div", content()));
  details.ontoggle = () => {
    opened.set(key, details.open);
    fill();
    place();
  };
  fill();
  return details;
}

function place() {
  whenPlaced.splice(0).forEach((work) => work());
}

let current;

function draw(doc = current) {
  current = doc;
  const main = document.querySelector("main");
  main.style.minHeight = main.offsetHeight + "px"; // keeps the scroll position
  cleanUps.splice(0).forEach((undo) => undo());
  main.replaceChildren(el("div", pages[document.body.dataset.kind](doc)));
  place();
  main.style.minHeight = "";
  document.body.dataset.verdict = doc.verdict ?? "";
}

async function follow(address) {
  while (current.verdict === "running") {
    await new Promise((wake) => setTimeout(wake, 1000));
    if (document.hidden) continue;
    try {
      draw(await (await fetch(address)).json());
      document.title = document.title.replace(/: running(?= · HookForge$)/, ": " + current.word);
    } catch {
      draw({ ...current, verdict: "skipped", word: "disconnected", reason: "The harness has stopped. The final report is in the run's folder" });
    }
  }
}

addEventListener("DOMContentLoaded", () => {
  draw(JSON.parse(document.getElementById("document").textContent));
  matchMedia("(prefers-color-scheme: dark)").onchange = () => draw();
  if (document.body.dataset.poll) follow(document.body.dataset.poll);
});
