// Sends the text as it is typed, and shows the analysis that comes back.
import { byId, element } from "./dom.js";
import { entityMarks, legend, mark, percent, tagMarks, withMarks } from "./marks.js";
import { lattice, layersTable } from "./tables.js";

const PAUSE_MS = 120;
const box = byId("text");
const count = (number) => number.toLocaleString("en");
// The example is only the box's placeholder, so typing replaces it.
let example = box.placeholder;
let limit, analysis, pending, timer;

// Whatever is on show is about an older text. The style fades it unless an answer comes at once.
function textChanged() {
  pending?.abort();
  clearTimeout(timer);
  if (box.value) [example, box.placeholder] = ["", "Type some text"];
  fitBox();
  if (limit === undefined) return;
  byId("problem").hidden = true;
  document.body.classList.add("waiting");
  const length = Array.from(box.value).length;
  byId("length").textContent = example
    ? `This is an example. Type your own text, of up to ${count(limit)} characters.`
    : `${count(length)} of ${count(limit)} characters`;
  if (length <= limit) timer = setTimeout(ask, PAUSE_MS);
  else settle(`This page takes up to ${count(limit)} characters. Shorten the text, or tag it with the command "chaintag tag".`);
}

// The box grows with its text, until it would push the answer off the screen.
function fitBox() {
  box.style.minHeight = "";
  box.style.minHeight = `min(${box.scrollHeight + box.offsetHeight - box.clientHeight}px, 45vh)`;
}

function showModel({ name, recipe }) {
  document.title = `${name} · chaintag`;
  byId("model").replaceChildren(element("bdi", {}, name), ` · recipe ${recipe}`);
}

async function ask() {
  const { signal } = (pending = new AbortController());
  // Half of a surrogate pair is no character, and the server would refuse it.
  const body = JSON.stringify({ text: (box.value || example).replace(/\p{Cs}/gu, "\ufffd") });
  let problem = "";
  try {
    const response = await fetch("_analysis", { method: "POST", body, signal });
    const answer = await response.json();
    if (response.ok) analysis = { ...answer, types: new Map(answer.types) };
    else problem = `The server refused the text: ${answer.detail}`;
  } catch {
    problem = "The server did not answer.";
  }
  if (!signal.aborted) settle(problem);
}

// Ends the wait, with the problem if there is one, or else with the analysis.
function settle(problem) {
  document.body.classList.remove("waiting");
  Object.assign(byId("problem"), { textContent: problem, hidden: !problem });
  byId("answer").hidden = Boolean(problem) || !analysis.tokens.length;
  if (!problem) showModel(analysis.model);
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
  const { text, tags, confidences, offsets, entities, sentences, spans, layers } = analysis;
  const slice = slicer(text);
  // The text shows entities if any layer has them, since the table shows tags well enough.
  const found = spans ? entities : layers.find(([, layer]) => layer.entities)?.[1].entities;
  const marks = found ? entityMarks(found) : tagMarks(tags, confidences, offsets);
  byId("kind").textContent = found ? "Entities" : "Tags";
  byId("tagged").replaceChildren(...withMarks(slice, marks, 0));
  byId("legend").replaceChildren(...legend(found ?? []));
  byId("nothing").hidden = found?.length !== 0;

  const chooser = byId("sentence");
  const kept = Math.min(Math.max(chooser.selectedIndex, 0), sentences.length - 1);
  const option = ([first, end], number) => {
    const [start, stop] = [offsets[first][0], offsets[end - 1][1]];
    const words = slice(start, Math.min(stop, start + 80)) + (stop > start + 80 ? "…" : "");
    return element("option", {}, `${number + 1}. \u2068${words}\u2069`);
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
  const { layers } = analysis;
  byId("layers").parentElement.hidden = !layers.length;
  byId("layers").replaceChildren(layers.length ? layersTable(analysis.tokens, layers, analysis.sentences[number]) : "");
  for (const node of document.querySelectorAll(".scope")) node.textContent = analysis.scope;
  for (const id of ["paths", "lattice"]) byId(id).parentElement.hidden = !analysis.paths.length;
  if (!analysis.paths.length) return;
  const { dir, order } = layOut(tokens);
  const paths = analysis.paths[number].map((rival) => pathRow(rival, tokens, path, dir));
  byId("paths").replaceChildren(...paths);
  const rows = analysis.lattices[number];
  const none = "This model has no marginals: each of its tags depends on all the tags before it.";
  byId("lattice").dir = rows ? dir : "ltr";
  byId("lattice").replaceChildren(
    rows ? lattice(tokens, order, path, rows, typeOf) : element("p", { className: "note" }, none),
  );
}

// How the browser writes these tokens on one line: its direction, and the tokens' order from that
// line's start. An English phrase in an Arabic sentence, or the reverse, runs against the line.
function layOut(tokens) {
  const words = tokens.map((token) => element("span", {}, token));
  const line = element("div", { dir: "auto", className: "probe" }, words.map((word) => [word, " "]));
  const dir = getComputedStyle(document.body.appendChild(line)).direction;
  const places = words.map((word) => word.getBoundingClientRect().x * (dir === "rtl" ? -1 : 1));
  line.remove();
  return { dir, order: [...tokens.keys()].sort((a, b) => places[a] - places[b]) };
}

function pathRow({ tags, probability }, tokens, path, dir) {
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

box.addEventListener("input", textChanged);
// After Back or a reload, the browser puts the old text into the box without an input event.
addEventListener("pageshow", textChanged);
addEventListener("resize", fitBox);
byId("sentence").addEventListener("change", showSentence);

fetch("_model")
  .then((response) => response.json())
  .then((model) => {
    limit = model.limit;
    showModel(model);
    textChanged();
  })
  .catch(() => settle("The server did not answer. Reload the page."));
