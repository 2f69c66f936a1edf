// Filters and pages the errors that listing.py describes. Only one page of them is in the
// document, except while it prints, and users' text enters it only as text nodes.

const PAGE_SIZE = 50;
const MOST_PRINTED = 2000; // about 150 sheets
const CONTEXT = 400; // characters on each side of an error, until the reader asks for the rest
const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]/u;

const byId = (id) => document.getElementById(id);
const layers = JSON.parse(byId("listing").textContent);
const filters = byId("filters");
const fields = filters.elements;

const toSpan = ([start, end, type, confidence]) => ({ start, end, type, confidence });
function toError([kind, sentence, file, line, record, seen, inner, gold, predictions]) {
  const predicted = predictions.map(toSpan);
  const spans = gold ? [toSpan(gold), ...predicted] : predicted;
  return {
    kind: data.kinds[kind][0],
    kindName: data.kinds[kind][1],
    sentence,
    file: data.files[file],
    line,
    record,
    seen,
    inner,
    gold: gold ? [spans[0]] : [],
    predicted,
    start: Math.min(...spans.map((span) => span.start)),
    end: Math.max(...spans.map((span) => span.end)),
    confidence: Math.max(-1, ...predicted.map((span) => span.confidence)),
  };
}

// Text as it is searched. Case and the style of quotes and dashes are ignored, and so are the spaces
// that tokenisers add: around punctuation, before "n't", and in scripts that are written without any.
const UNSPACED = /\s*(n't|[^\p{L}\p{M}\p{N}\s]|[\p{sc=Han}\p{scx=Hira}\p{scx=Kana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}])\s*/gu;
const fold = (text) =>
  text
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[“”„]|``|''/g, '"')
    .replace(/[‘’ʼ`]/g, "'")
    .replace(/\p{Pd}/gu, "-")
    .replace(/\s+/g, " ")
    .replace(UNSPACED, "$1");

// A whole word also matches the tokens that it was cut into: "cannot" finds "can not".
function matcher(query) {
  const needle = fold(query);
  const letters = [...needle].map((letter) => `\\u{${letter.codePointAt(0).toString(16)}}`);
  const cut = new RegExp(`(?<![\\p{L}\\p{N}])${letters.join(" ?")}(?![\\p{L}\\p{N}])`, "u");
  return (text) => text.includes(needle) || cut.test(text);
}

const count = (number) => number.toLocaleString("en");
// The layer on show: its listing, its errors, and its sentences as characters and as searched.
let data, errors, split, folded;
// Offsets count code points, and a JavaScript string's indices do not.
const characters = (error) => (split[error.sentence] ??= [...data.sentences[error.sentence]]);
const slice = (error, start, end) => characters(error).slice(start, end).join("");
const searched = {
  sentence: (error) => (folded[error.sentence] ??= fold(data.sentences[error.sentence])),
  error: (error) => (error.folded ??= fold(slice(error, error.start, error.end))),
  file: (error) => fold(`${error.file}:${error.line} ${error.record ?? ""}`),
};

let chosen;
let page = 1;

function element(name, className, ...children) {
  const node = document.createElement(name);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

// By most of the letters: dir="auto" would follow a foreign name at the start.
function direction(text) {
  const letters = text.match(/\p{L}/gu) ?? [];
  return 2 * letters.filter((letter) => RIGHT_TO_LEFT.test(letter)).length > letters.length ? "rtl" : "ltr";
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
  if (error.record) place.append(" · ", element("bdi", "", error.record));
  const verdict = element(
    "p",
    "verdict",
    element("span", `kind ${error.kind}`, error.kindName),
    answerOf(error, "gold"),
    answerOf(error, "predicted"),
    error.inner ? element("small", "", "inner") : "",
    error.seen === 0 ? element("small", "", "unseen") : "",
    place,
  );
  return element("li", "", sentenceOf(error, CONTEXT), verdict);
}

function show(wanted) {
  const pages = Math.max(1, Math.ceil(chosen.length / PAGE_SIZE));
  page = Math.min(Math.max(1, Math.trunc(wanted) || 1), pages);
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
  history.replaceState(view(), "");
}

// What the filters by label offer, as [text, value]. A value is "is:" and a label, or "has:" and one
// feature of a set. Values are names, so that they mean the same in a report that replaces this one.
function labelChoices(side) {
  if (data.unit !== "feature") return Object.values(data.types).map((name) => [name, `is:${name}`]);
  const names = [...new Set(errors.map((error) => data.types[error[side][0].type]))].sort();
  const features = [...new Set(names.flatMap((name) => name.split("|")))].filter((name) => name !== "_").sort();
  return [...features.map((name) => [name, `has:${name}`]), ...names.map((name) => [`only ${name}`, `is:${name}`])];
}

// Whether any of an error's spans has the label that a filter asks for.
function hasLabel(spans, wanted) {
  const fits = (name) => wanted === `is:${name}` || name.split("|").some((part) => wanted === `has:${part}`);
  return !wanted || spans.some((span) => fits(data.types[span.type]));
}

// Each layer has its own kinds of error and its own labels.
function chooseLayer() {
  if (data === layers[fields.layer.selectedIndex]) return;
  data = layers[fields.layer.selectedIndex];
  [errors, split, folded] = [data.errors.map(toError), [], []];
  fields.kind.length = 1;
  for (const [kind, name] of data.kinds) {
    const total = errors.filter((error) => error.kind === kind).length;
    fields.kind.add(new Option(`${name} (${count(total)})`, kind));
  }
  for (const [field, side] of [[fields.gold, "Gold"], [fields.predicted, "Predicted"]]) {
    field.labels[0].firstChild.data = `${side} ${data.unit} `;
    field.length = 1;
    for (const [text, value] of labelChoices(field.name)) field.add(new Option(text, value));
  }
  fields.seen.value = fields.inner.value = "";
  fields.kind.parentElement.hidden = data.kinds.length === 1;
  fields.seen.parentElement.hidden = !data.knowsSeen;
  fields.inner.parentElement.hidden = !data.isNested;
  byId("key").hidden = errors.length === 0;
}

function filter(wanted = 1) {
  chooseLayer();
  const { kind, gold, predicted, inner, seen, text, scope, order } = Object.fromEntries(new FormData(filters));
  const matches = matcher(text);
  chosen = errors.filter(
    (error) =>
      (!kind || error.kind === kind) &&
      (!seen || error.seen === Number(seen)) &&
      (!inner || error.inner === Number(inner)) &&
      hasLabel(error.gold, gold) &&
      hasLabel(error.predicted, predicted) &&
      (!text || matches(searched[scope](error))),
  );
  if (order === "confidence") chosen.sort((a, b) => b.confidence - a.confidence);
  show(wanted);
}

// What the browser's history keeps of the list.
const view = () => ({ values: Object.fromEntries(new FormData(filters)), page });

const offers = (field, value) =>
  field && (!field.options || [...field.options].some((option) => option.value === value));

// The file may have been replaced since the view was kept. What this one does not offer is dropped.
function restore({ values, page }) {
  const isKnown = offers(fields.layer, values.layer);
  filters.reset();
  if (isKnown) fields.layer.value = values.layer;
  chooseLayer();
  for (const [name, value] of Object.entries(isKnown ? values : {})) {
    if (offers(fields[name], value) && !fields[name].closest("[hidden]")) fields[name].value = value;
  }
  filter(isKnown ? page : 1);
}

function jumpToList() {
  byId("errors").focus({ preventScroll: true });
  byId("errors").scrollIntoView();
}

// Lists the errors behind a count of the confusions, whose data has numbers for its layer and labels.
function listCounted({ dataset }, number) {
  history.replaceState({ ...view(), count: number }, ""); // so that Back returns to the count
  history.pushState(view(), "");
  const { name, types } = layers[dataset.layer];
  const [gold, predicted] = [dataset.gold, dataset.predicted].map((label) => label && `is:${types[label]}`);
  restore({ values: { layer: name, kind: dataset.kind, gold, predicted }, page: 1 });
  jumpToList();
}

// Paper has no pager and no form, so it gets the whole list, and says how that was chosen.
function showForPrint() {
  const first = chosen.length > MOST_PRINTED ? (page - 1) * PAGE_SIZE : 0;
  const printed = chosen.slice(first, first + MOST_PRINTED);
  byId("list").replaceChildren(...printed.map(rowOf));
  const isSet = (field) => (field.options ? field.selectedIndex > 0 : field.value);
  const inUse = [...fields].filter((field) => (field === fields.layer ? data.name : isSet(field)));
  const notes = inUse.map((field) => {
    const value = field.options ? field.selectedOptions[0].text : field.value;
    return `${field.labels[0].firstChild.data.trim()}: ${value}.`;
  });
  if (printed.length < chosen.length) {
    const range = `${count(first + 1)} to ${count(first + printed.length)}`;
    notes.push(`Only errors ${range} are printed. For others, filter the list or turn to a later page, and print again.`);
  }
  byId("printed").textContent = notes.join(" ");
}

function turnTo(page) {
  show(page);
  jumpToList();
}

layers.forEach(({ name }) => fields.layer.add(new Option(name, name)));
fields.layer.parentElement.hidden = layers.length === 1;
filters.hidden = layers.every(({ errors }) => errors.length === 0);

filters.oninput = () => filter();
filters.onsubmit = (event) => event.preventDefault();
byId("clear").onclick = () => restore({ values: { layer: fields.layer.value }, page: 1 });
byId("previous").onclick = () => turnTo(byId("page").valueAsNumber - 1);
byId("next").onclick = () => turnTo(byId("page").valueAsNumber + 1);
byId("page").onchange = () => turnTo(byId("page").valueAsNumber);
const counts = document.querySelectorAll("button[data-kind]");
counts.forEach((button, number) => (button.onclick = () => listCounted(button, number)));
// A link to a section makes an entry with no state, which keeps the list as it is.
addEventListener("popstate", ({ state }) => {
  restore(state ?? view());
  counts[state?.count]?.focus({ preventScroll: true });
});
addEventListener("beforeprint", showForPrint);
addEventListener("afterprint", () => show(page));
restore(history.state ?? view());
