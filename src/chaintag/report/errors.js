// Filters and pages the errors that listing.py describes. Only one page of them is ever in the
// document, and users' text enters it only as text nodes.

const PAGE_SIZE = 50;
const CONTEXT = 400; // characters on each side of an error, until the reader asks for the rest
const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]/u;

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("listing").textContent);
const filters = byId("filters");
const fields = filters.elements;

const toSpan = ([start, end, type, confidence]) => ({ start, end, type, confidence });
const errors = data.errors.map(([kind, sentence, file, line, seen, gold, predictions]) => {
  const predicted = predictions.map(toSpan);
  const spans = gold ? [toSpan(gold), ...predicted] : predicted;
  return {
    kind: data.kinds[kind][0],
    kindName: data.kinds[kind][1],
    sentence,
    file: data.files[file],
    line,
    seen,
    gold: gold ? [spans[0]] : [],
    predicted,
    start: Math.min(...spans.map((span) => span.start)),
    end: Math.max(...spans.map((span) => span.end)),
    confidence: Math.max(-1, ...predicted.map((span) => span.confidence)),
  };
});

const fold = (text) => text.normalize("NFC").toLowerCase().replace(/\s+/g, " ");
const count = (number) => number.toLocaleString("en");
const split = [];
const folded = [];
// Offsets count code points, and a JavaScript string's indices do not.
const characters = (error) => (split[error.sentence] ??= [...data.sentences[error.sentence]]);
const slice = (error, start, end) => characters(error).slice(start, end).join("");
const searched = {
  sentence: (error) => (folded[error.sentence] ??= fold(data.sentences[error.sentence])),
  error: (error) => (error.folded ??= fold(slice(error, error.start, error.end))),
  file: (error) => fold(`${error.file}:${error.line}`),
};

let chosen = errors;

function element(name, className, ...children) {
  const node = document.createElement(name);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

// By most of the letters: dir="auto" would follow a foreign name at the start.
function direction(text) {
  const letters = text.match(/\p{L}/gu) ?? [];
  return 2 * letters.filter((own) => RIGHT_TO_LEFT.test(own)).length > letters.length ? "rtl" : "ltr";
}

function sentenceOf(error, context) {
  const length = characters(error).length;
  const first = Math.max(0, error.start - context);
  const last = Math.min(length, error.end + context);
  const inner = [...error.gold, ...error.predicted].flatMap((span) => [span.start, span.end]);
  const edges = [...new Set([first, ...inner, last])].sort((a, b) => a - b);
  const node = element("p", "sentence");
  node.dir = direction(slice(error, first, last));
  edges.slice(1).forEach((end, at) => {
    const covers = (span) => span.start <= edges[at] && end <= span.end;
    const sides = ["gold", "predicted"].filter((side) => error[side].some(covers));
    const text = slice(error, edges[at], end);
    node.append(sides.length ? element("span", sides.join(" "), text) : text);
  });
  const more = () => {
    const button = element("button", "more", "…");
    button.title = "Show the whole sentence";
    button.onclick = () => node.replaceWith(sentenceOf(error, Infinity));
    return button;
  };
  if (first > 0) node.prepend(more());
  if (last < length) node.append(more());
  return node;
}

function answerOf(error, side) {
  const spans = error[side].map(({ start, end, type, confidence }) => {
    const node = element("span", "answer", element("bdi", "type", data.types[type]));
    if (error.kind === "wrong_boundary") node.append(" ", element("bdi", "", slice(error, start, end)));
    if (side === "predicted") node.append(" ", element("small", "", `${(100 * confidence).toFixed(1)}%`));
    return node;
  });
  const answers = spans.length ? spans : [element("span", "nothing", "nothing")];
  return element("span", `${side}-side`, element("small", "", side), " ", ...answers);
}

function rowOf(error) {
  const line = error.line === null ? "" : `:${error.line}`;
  const place = element("span", "place", element("bdi", "", error.file), line);
  const verdict = element(
    "p",
    "verdict",
    element("span", `kind ${error.kind}`, error.kindName),
    answerOf(error, "gold"),
    answerOf(error, "predicted"),
    error.seen === 0 ? element("small", "", "unseen") : "",
    place,
  );
  return element("li", "", sentenceOf(error, CONTEXT), verdict);
}

function show(wanted) {
  const pages = Math.max(1, Math.ceil(chosen.length / PAGE_SIZE));
  const page = Math.min(Math.max(1, Math.trunc(wanted) || 1), pages);
  byId("list").replaceChildren(...chosen.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE).map(rowOf));
  const all = `${count(errors.length)} ${errors.length === 1 ? "error" : "errors"}`;
  const some = chosen.length < errors.length ? `${count(chosen.length)} of ${all}` : all;
  byId("count").textContent = errors.length ? some : "No errors.";
  byId("pager").hidden = pages === 1;
  byId("page").value = page;
  byId("page").max = pages;
  byId("pages").textContent = count(pages);
  byId("previous").disabled = page === 1;
  byId("next").disabled = page === pages;
}

function filter() {
  const { kind, gold, predicted, seen, text, scope, order } = Object.fromEntries(new FormData(filters));
  const needle = fold(text);
  const has = (spans, type) => !type || spans.some((span) => span.type === Number(type));
  chosen = errors.filter(
    (error) =>
      (!kind || error.kind === kind) &&
      (!seen || error.seen === Number(seen)) &&
      has(error.gold, gold) &&
      has(error.predicted, predicted) &&
      (!needle || searched[scope](error).includes(needle)),
  );
  if (order === "confidence") chosen.sort((a, b) => b.confidence - a.confidence);
  show(1);
}

function filterBy(values) {
  filters.reset();
  for (const [name, value] of Object.entries(values)) fields[name].value = value;
  filter();
  byId("errors").scrollIntoView();
}

function turnTo(page) {
  show(page);
  byId("errors").scrollIntoView();
}

for (const [kind, name] of data.kinds) {
  const own = errors.filter((error) => error.kind === kind).length;
  fields.kind.add(new Option(`${name} (${count(own)})`, kind));
}
for (const [number, name] of Object.entries(data.types)) {
  fields.gold.add(new Option(name, number));
  fields.predicted.add(new Option(name, number));
}
fields.kind.parentElement.hidden = data.kinds.length === 1;
fields.seen.parentElement.hidden = !data.knowsSeen;
filters.hidden = byId("key").hidden = errors.length === 0;

filters.oninput = filter;
filters.onsubmit = (event) => event.preventDefault();
byId("clear").onclick = () => filterBy({});
byId("previous").onclick = () => turnTo(byId("page").valueAsNumber - 1);
byId("next").onclick = () => turnTo(byId("page").valueAsNumber + 1);
byId("page").onchange = () => turnTo(byId("page").valueAsNumber);
byId("confusion").onclick = ({ target }) => {
  if (target.dataset.kind) filterBy(target.dataset);
};
show(1);
