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
export function percent(chance) {
  if (chance < 0.001) return "<0.1%";
  return chance > 0.999 ? ">99.9%" : `${(100 * chance).toFixed(1)}%`;
}

export function mark(text, label, type, chance) {
  const figure = chance === undefined ? [] : element("span", { className: "chance" }, percent(chance));
  const badge = element("span", { className: "badge", dir: "ltr" }, element("bdi", {}, label), figure);
  return coloured(element("mark", {}, element("span", { className: "words" }, text), badge), type);
}
