// Shows openapi.json, with a form that tries each route.
import { byId, element } from "./dom.js";

const code = (text) => element("code", {}, text);
const prose = (text = "") =>
  text.split("`").map((part, at) => (at % 2 ? code(part) : part));
const schemaOf = (message) => message?.content["application/json"].schema;

function table(rows) {
  const row = (cells) => element("tr", {}, cells.map((cell) => element("td", {}, cell)));
  return element("table", { className: "fields" }, rows.map(row));
}

function typeName(schema) {
  if (schema.$ref) return schema.$ref.split("/").pop();
  if (schema.anyOf) {
    return schema.anyOf.filter((choice) => choice.type !== "null").map(typeName).join(" | ");
  }
  if (schema.prefixItems) return `[${schema.prefixItems.map(typeName).join(", ")}]`;
  if (schema.items) return `[${typeName(schema.items)}, …]`;
  if (schema.additionalProperties) return `{name: ${typeName(schema.additionalProperties)}, …}`;
  if ("maximum" in schema) return `${schema.type}, ${schema.minimum} to ${schema.maximum}`;
  return schema.type;
}

function fields({ properties, required = [] }) {
  const row = ([name, field]) => [
    code(name),
    code(typeName(field)),
    [required.includes(name) ? "" : "Optional. ", prose(field.description)],
  ];
  return table(Object.entries(properties).map(row));
}

function trial(method, path, example) {
  const value = JSON.stringify(example);
  const input = example && element("textarea", { value, rows: 4, ariaLabel: "Body", spellcheck: false });
  const output = element("pre", { hidden: true });
  let pending;
  // An answer is shown only under the body that it answers.
  const withdraw = () => {
    pending?.abort();
    output.hidden = true;
  };
  input?.addEventListener("input", withdraw);
  const onclick = async () => {
    withdraw();
    const { signal } = (pending = new AbortController());
    Object.assign(output, { textContent: "Waiting for the server…", hidden: false });
    const answer = await fetch(`.${path}`, { method, body: input?.value, signal })
      .then(async (response) => `${response.status}\n${JSON.stringify(await response.json(), null, 2)}`)
      .catch(() => "The server did not answer.");
    if (!signal.aborted) output.textContent = answer;
  };
  return [input ?? [], element("button", { onclick }, "Send"), output];
}

function route(method, path, { operationId, description, requestBody, responses }) {
  const body = schemaOf(requestBody);
  const answer = ([status, reply]) => [code(status), code(typeName(schemaOf(reply))), reply.description];
  return element(
    "section",
    { id: operationId },
    element("h2", {}, code(`${method.toUpperCase()} ${path}`)),
    element("p", {}, prose(description)),
    body ? [element("h3", {}, "Body"), fields(body)] : [],
    element("h3", {}, "Responses"),
    table(Object.entries(responses).map(answer)),
    trial(method, path, body?.examples[0]),
  );
}

function type([name, schema]) {
  const about = element("p", {}, prose(schema.description));
  return element("section", {}, element("h2", {}, code(name)), about, fields(schema));
}

const { paths, components } = await (await fetch("openapi.json")).json();
const routes = Object.entries(paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, operation]) => route(method, path, operation)),
);
byId("reference").append(...routes, ...Object.entries(components.schemas).map(type));
