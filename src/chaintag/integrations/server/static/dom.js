// Both pages are built with this alone. Strings become text nodes, so none is ever read as markup.
export function element(name, properties = {}, ...children) {
  const node = Object.assign(document.createElement(name), properties);
  for (const child of children.flat(Infinity)) node.append(child);
  return node;
}

export const byId = (id) => document.getElementById(id);
