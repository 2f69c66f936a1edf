// How tags and probabilities look.
import { element } from "./dom.js";

const hues = new Map([["PER", 150], ["ORG", 255], ["LOC", 65], ["MISC", 320]]);

// Colours a node by an entity type or a plain tag. The golden angle keeps new hues far apart.
export function coloured(node, type) {
  if (type === null) {
    node.classList.add("outside");
    return node;
  }
  if (!hues.has(type)) hues.set(type, (hues.size * 137.5) % 360);
  node.style.setProperty("--hue", hues.get(type));
  return node;
}

// Rounding must not claim certainty.
export function percent(probability) {
  if (probability < 0.001) return "<0.1%";
  return probability > 0.999 ? ">99.9%" : `${(100 * probability).toFixed(1)}%`;
}

// Words with their label. The mark is plain inline text, so the browser orders its words as it would
// without it, even in mixed directions. The label has no direction and could drift away from them,
// so the style hides a copy of their last letter after it.
// `content` is what shows the words, where some of them are marked in turn.
export function mark(text, label, type, confidence, content = text) {
  const figure = confidence === undefined ? [] : element("span", { className: "confidence" }, percent(confidence));
  const badge = element("span", { className: "badge" }, element("bdi", {}, label), figure);
  const node = element("mark", {}, element("span", { className: "words" }, content), badge);
  node.dataset.last = text.match(/([\p{L}\p{N}])\p{M}*$/u)?.[1] ?? "";
  return coloured(node, type);
}

// What the types of CoNLL-2003 and OntoNotes stand for.
const MEANINGS = new Map(
  Object.entries({
    PER: "a person",
    PERSON: "a person",
    ORG: "a company, agency or other organisation",
    LOC: "a location",
    MISC: "another name, such as a nationality or an event",
    GPE: "a country, state or city",
    NORP: "a nationality, or a religious or political group",
    FAC: "a building, airport, road or bridge",
    PRODUCT: "a vehicle, device, food or other product",
    EVENT: "a named war, storm, contest or other event",
    WORK_OF_ART: "the title of a book, song or other work",
    LAW: "a named law or treaty",
    LANGUAGE: "a language",
    DATE: "a date or period",
    TIME: "a time shorter than a day",
    PERCENT: "a percentage",
    MONEY: "an amount of money",
    QUANTITY: "a measurement, such as a weight or distance",
    ORDINAL: "first, second and so on",
    CARDINAL: "any other number",
  }),
);

// An entry for each well-known type among the entities.
export function legend(entities) {
  const known = [...new Set(entities.map(({ type }) => type))].filter((type) => MEANINGS.has(type));
  const entry = (type) => element("div", {}, element("dt", {}, type), element("dd", {}, MEANINGS.get(type)));
  return known.map((type) => coloured(entry(type), type));
}

// The text from `from` to `to` with marks, which are in order, each before those inside it.
export function withMarks(slice, marks, from, to) {
  const parts = [];
  let done = from;
  for (const { start, end, label, type, confidence, inner = [] } of marks) {
    // Two entities that meet inside a multiword token both have all its characters.
    const first = Math.max(start, done);
    const content = withMarks(slice, inner, first, end);
    parts.push(slice(done, first), mark(slice(first, end), label, type, confidence, content));
    done = end;
  }
  return [...parts, slice(done, to)];
}

// The outermost entities as marks, each with those inside it. They come by start, the longer first.
export function entityMarks(entities) {
  const open = [{ after: Infinity, inner: [] }];
  for (const { start, end, start_char, end_char, type, confidence } of entities) {
    while (open.at(-1).after <= start) open.pop();
    const marked = { start: start_char, end: end_char, after: end, label: type, type, confidence, inner: [] };
    open.at(-1).inner.push(marked);
    open.push(marked);
  }
  return open[0].inner;
}

// A mark for each token. The words of a multiword token share one, with the lowest confidence.
export function tagMarks(tags, confidences, offsets) {
  const marks = [];
  offsets.forEach(([start, end], at) => {
    const last = marks.at(-1);
    if (last?.start !== start) marks.push({ start, end, label: tags[at], type: tags[at], confidence: confidences[at] });
    else Object.assign(last, { label: `${last.label} + ${tags[at]}`, confidence: Math.min(last.confidence, confidences[at]) });
  });
  return marks;
}
