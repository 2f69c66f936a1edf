// The two tables of one sentence: its lattice, and its layers.
import { element } from "./dom.js";
import { coloured, percent } from "./marks.js";

const SVG = "http://www.w3.org/2000/svg";
const heading = (scope, text) => element("th", { scope }, element("bdi", {}, text));

// A table of marginals, with a dot in each cell and the answer's path drawn through them.
// `order` lists the tokens' positions in the order of their columns.
export function lattice(tokens, order, path, rows, typeOf) {
  const chosen = [];
  const cell = (tag, probability, time) => {
    const dot = element("span", { className: "dot" });
    dot.style.setProperty("--size", Math.sqrt(probability));
    const figure = probability < 0.005 ? "" : probability.toFixed(2).replace(/^0/, "");
    const title = `${tokens[time]}: ${tag} ${percent(probability)}`;
    const node = element("td", { title }, dot, element("span", { className: "figure" }, figure));
    if (tag === path[time]) {
      node.classList.add("chosen");
      chosen[time] = dot;
    }
    return node;
  };
  const row = ({ tag, marginals }) => {
    const cells = order.map((time) => cell(tag, marginals[time], time));
    return coloured(element("tr", {}, heading("row", tag), cells), typeOf(tag));
  };
  const top = element("tr", {}, element("td"), order.map((time) => heading("col", tokens[time])));
  const table = element("table", {}, element("thead", {}, top), element("tbody", {}, rows.map(row)));

  const drawing = document.createElementNS(SVG, "svg");
  const line = drawing.appendChild(document.createElementNS(SVG, "path"));
  const observer = new ResizeObserver(() => {
    if (!table.isConnected) return observer.disconnect();
    const origin = drawing.getBoundingClientRect();
    const centre = (dot) => {
      const box = dot.getBoundingClientRect();
      return [box.x + box.width / 2 - origin.x, box.y + box.height / 2 - origin.y];
    };
    // The line breaks where the text changes direction, and neighbours are not consecutive.
    const step = (time, at) => `${Math.abs(time - order[at - 1]) === 1 ? "L" : "M"}${centre(chosen[time])}`;
    line.setAttribute("d", order.map(step).join(""));
  });
  observer.observe(table);
  return element("div", { className: "frame" }, drawing, table);
}

// A table of one sentence, with a row for each word and a column for each layer.
export function layersTable(tokens, layers, [first, end]) {
  const cell = ([name, { tags, confidences }], at) => {
    // A long set of features may wrap after any of its bars.
    const pieces = tags[at].split(/(?<=\|)/).map((piece) => [piece, element("wbr")]);
    const figure = element("span", { className: "confidence" }, percent(confidences[at]));
    const node = element("td", {}, element("bdi", {}, pieces), " ", figure);
    node.dataset.layer = name; // for a phone, where there are no columns
    return node;
  };
  const row = (token, at) =>
    element("tr", {}, heading("row", token), layers.map((layer) => cell(layer, first + at)));
  const top = element("tr", {}, element("td"), layers.map(([name]) => heading("col", name)));
  const body = element("tbody", {}, tokens.slice(first, end).map(row));
  return element("table", {}, element("thead", {}, top), body);
}
