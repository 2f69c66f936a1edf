// A table of one sentence, with a row for each word and a column for each layer.
import { element } from "./dom.js";
import { percent } from "./marks.js";

export function layersTable(tokens, layers, [first, end]) {
  const heading = (scope, text) => element("th", { scope }, element("bdi", {}, text));
  const cell = ({ tags, confidences }, at) => {
    // A long set of features may wrap after any of its bars.
    const pieces = tags[at].split(/(?<=\|)/).map((piece) => [piece, element("wbr")]);
    const figure = element("span", { className: "confidence" }, percent(confidences[at]));
    return element("td", {}, element("bdi", {}, pieces), " ", figure);
  };
  const row = (token, at) =>
    element("tr", {}, heading("row", token), layers.map(([, layer]) => cell(layer, first + at)));
  const top = element("tr", {}, element("td"), layers.map(([name]) => heading("col", name)));
  const body = element("tbody", {}, tokens.slice(first, end).map(row));
  return element("table", {}, element("thead", {}, top), body);
}
