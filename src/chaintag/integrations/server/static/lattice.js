// A table of marginals, with a dot in each cell and the answer's path drawn through them.
import { element } from "./dom.js";
import { coloured, percent } from "./marks.js";

const SVG = "http://www.w3.org/2000/svg";

export function lattice(tokens, path, rows, typeOf) {
  const chosen = [];
  const cell = (tag, chance, time) => {
    const dot = element("span", { className: "dot" });
    dot.style.setProperty("--size", Math.sqrt(chance));
    const figure = chance < 0.005 ? "" : chance.toFixed(2).replace(/^0/, "");
    const title = `${tokens[time]}: ${tag} ${percent(chance)}`;
    const node = element("td", { title }, dot, element("span", { className: "figure" }, figure));
    if (tag === path[time]) {
      node.classList.add("chosen");
      chosen[time] = dot;
    }
    return node;
  };
  const heading = (scope, text) => element("th", { scope }, element("bdi", {}, text));
  const row = ({ tag, marginals }) => {
    const cells = marginals.map((chance, time) => cell(tag, chance, time));
    return coloured(element("tr", {}, heading("row", tag), cells), typeOf(tag));
  };
  const top = element("tr", {}, element("td"), tokens.map((token) => heading("col", token)));
  const table = element("table", {}, element("thead", {}, top), element("tbody", {}, rows.map(row)));

  const drawing = document.createElementNS(SVG, "svg");
  const line = drawing.appendChild(document.createElementNS(SVG, "polyline"));
  const observer = new ResizeObserver(() => {
    if (!table.isConnected) return observer.disconnect();
    const origin = drawing.getBoundingClientRect();
    const centre = (dot) => {
      const box = dot.getBoundingClientRect();
      return [box.x + box.width / 2 - origin.x, box.y + box.height / 2 - origin.y];
    };
    line.setAttribute("points", chosen.map(centre).join(" "));
  });
  observer.observe(table);
  return element("div", { className: "frame" }, drawing, table);
}
