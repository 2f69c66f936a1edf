// Sends the text as it is typed, and shows the analysis that comes back.
import { byId, element } from "./dom.js";
import { lattice } from "./lattice.js";
import { mark, percent } from "./marks.js";

const PAUSE_MS = 120;
let analysis, pending, timer;

async function ask() {
  pending?.abort();
  const { signal } = (pending = new AbortController());
  // Half of a surrogate pair is no character, and the server would refuse it.
  const body = JSON.stringify({ text: byId("text").value.replace(/\p{Cs}/gu, "\ufffd") });
  let problem = "";
  try {
    const response = await fetch("_analysis", { method: "POST", body, signal });
    const answer = await response.json();
    if (response.ok) analysis = { ...answer, types: new Map(answer.types) };
    else problem = answer.detail;
  } catch {
    problem = "The server did not answer.";
  }
  if (signal.aborted) return;
  Object.assign(byId("problem"), { textContent: problem, hidden: !problem });
  byId("answer").hidden = Boolean(problem) || !analysis.tokens.length;
  if (!byId("answer").hidden) show();
}

// The server counts code points, and JavaScript's strings count UTF-16 units.
function slicer(text) {
  const characters = Array.from(text);
  return (start, end) => characters.slice(start, end).join("");
}

// What colours a tag: its entity type, null outside entities, or a plain tag itself.
const typeOf = (tag) => (analysis.spans ? analysis.types.get(tag) : tag);

function show() {
  const { text, tags, confidences, offsets, entities, sentences, spans } = analysis;
  const slice = slicer(text);
  const marked = spans
    ? entities.map((own) => [own.start_char, own.end_char, own.type, own.confidence])
    : tags.map((tag, at) => [...offsets[at], tag, confidences[at]]);
  const parts = [];
  let done = 0;
  for (const [start, end, type, chance] of marked) {
    parts.push(slice(done, start), mark(slice(start, end), type, type, chance));
    done = end;
  }
  byId("kind").textContent = spans ? "Entities" : "Tags";
  byId("tagged").replaceChildren(...parts, slice(done));

  const chooser = byId("sentence");
  const kept = Math.min(Math.max(chooser.selectedIndex, 0), sentences.length - 1);
  const option = ([first, end], number) => {
    const [start, stop] = [offsets[first][0], offsets[end - 1][1]];
    const words = slice(start, Math.min(stop, start + 80)) + (stop > start + 80 ? "…" : "");
    return element("option", {}, `${number + 1}. ${words}`);
  };
  chooser.replaceChildren(...sentences.map(option));
  chooser.selectedIndex = kept;
  byId("chooser").hidden = sentences.length < 2;
  showSentence();
}

function showSentence() {
  const number = byId("sentence").selectedIndex;
  const tokens = analysis.tokens.slice(...analysis.sentences[number]);
  const path = analysis.tags.slice(...analysis.sentences[number]);
  const dir = directionOf(tokens.join(" "));
  const readings = analysis.readings[number].map((own) => reading(own, tokens, path, dir));
  byId("readings").replaceChildren(...readings);
  const rows = analysis.lattices[number];
  const none = "This model has no marginals: each of its tags depends on all the tags before it.";
  byId("lattice").dir = rows ? dir : "ltr";
  byId("lattice").replaceChildren(
    rows ? lattice(tokens, path, rows, typeOf) : element("p", { className: "note" }, none),
  );
}

// The browser knows which scripts run right to left.
function directionOf(text) {
  const probe = document.body.appendChild(element("span", { dir: "auto" }, text));
  const { direction } = getComputedStyle(probe);
  probe.remove();
  return direction;
}

function reading({ tags, probability }, tokens, path, dir) {
  const word = (token, at) => {
    const [tag, changed] = [tags[at], tags[at] !== path[at]];
    if (!changed && (!analysis.spans || typeOf(tag) === null)) return [token, " "];
    const node = mark(token, tag, typeOf(tag));
    node.classList.add(changed ? "changed" : "same");
    return [node, " "];
  };
  const bar = element("span", { className: "bar" }, percent(probability));
  bar.style.setProperty("--share", `${100 * probability}%`);
  return element("li", {}, bar, element("div", { dir }, tokens.map(word)));
}

byId("text").addEventListener("input", () => {
  clearTimeout(timer);
  timer = setTimeout(ask, PAUSE_MS);
});
byId("sentence").addEventListener("change", showSentence);
ask();
