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

// Words in a box with their label. To the bidirectional algorithm a box has no direction, so boxes
// would change places in mixed text. The style hides the words' outer letters on each side of the
// box, which then goes where the words would.
export function mark(text, label, type, confidence) {
  const figure = confidence === undefined ? [] : element("span", { className: "confidence" }, percent(confidence));
  const badge = element("span", { className: "badge", dir: "ltr" }, element("bdi", {}, label), figure);
  const box = element("mark", { dir: "auto" }, element("span", { className: "words" }, text), badge);
  const node = element("span", { className: "marked" }, coloured(box, type));
  const letters = text.match(/[\p{L}\p{N}]/gu) ?? [""];
  Object.assign(node.dataset, { first: letters[0], last: letters.at(-1) });
  return node;
}
