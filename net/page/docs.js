// Renders openapi.yaml. Its nodes are as loose as OpenAPI is, so they are typed `any`.
import { el, fill } from "./dom.js";
import { topBar } from "./top_bar.js";
import { badge, disclosure, failure, skeleton } from "./widgets.js";
import { parseYaml } from "./yaml.js";

/** @type {any} */
let spec;

/** @param {any} node @returns {any} */
function resolve(node) {
  if (!node.$ref) return node;
  const { $ref, ...own } = node;
  const steps = /** @type {string} */ ($ref).split("/").slice(1);
  return { ...steps.reduce((parent, step) => parent[step], spec), ...own };
}

/** Text with `code` in it. @param {string} [text] */
const marked = (text = "") =>
  text.split("`").map((part, i) => (i % 2 ? el("code", {}, part) : part));

/** @param {any} node @returns {string} */
function typeName(node) {
  const schema = resolve(node);
  if (schema.enum) return schema.enum.map(String).join(" | ");
  if (schema.items) return `list of ${typeName(schema.items)}`;
  return [schema.format ?? schema.type ?? (schema.allOf ? "object" : "any")].flat().join(" | ");
}

/** @param {string} name @param {any} schema @param {string} description @param {boolean} required */
function property(name, schema, description, required) {
  const head = el(
    "div",
    "row",
    el("strong", "mono", name),
    el("span", "muted", typeName(schema)),
    required && badge("required", "warn"),
  );
  return el(
    "div",
    "property",
    head,
    description && el("p", {}, marked(description)),
    properties(schema),
  );
}

/** @param {any} node @returns {Child} */
function properties(node) {
  const schema = resolve(node);
  if (schema.items) return properties(schema.items);
  if (schema.allOf) return schema.allOf.map(properties);
  return Object.entries(schema.properties ?? {}).map(([name, member]) =>
    property(name, member, resolve(member).description, schema.required?.includes(name)),
  );
}

/** A request's or a response's body. @param {Child} label @param {any} node */
function message(label, node) {
  const { description, content = {} } = resolve(node);
  const schema = Object.values(content)[0]?.schema;
  const isShared = node.$ref && label !== null;
  return el(
    "div",
    "message",
    el(
      "p",
      {},
      label,
      marked(description),
      " ",
      !isShared && el("span", "muted mono", Object.keys(content).join(", ")),
    ),
    schema && !isShared && properties(schema),
  );
}

/** @param {any} operation */
function details({ description, parameters = [], requestBody, responses, servers }) {
  const status = (/** @type {string} */ code) => badge(code, code < "300" ? "good" : "bad");
  return [
    description && el("p", {}, marked(description)),
    servers && el("p", {}, "Served at ", el("code", {}, servers[0].url), "."),
    parameters.length > 0 && el("h3", {}, "Parameters"),
    el(
      "div",
      {},
      parameters
        .map(resolve)
        .map((/** @type {any} */ each) =>
          property(each.name, each.schema, each.description, each.required),
        ),
    ),
    requestBody && [el("h3", {}, "Request body"), message(null, requestBody)],
    el("h3", {}, "Responses"),
    Object.entries(responses).map(([code, response]) => message(status(code), response)),
  ];
}

/** @param {{name: string, description: string}} tag */
function group({ name, description }) {
  const rows = Object.entries(spec.paths).flatMap(([path, methods]) =>
    Object.entries(methods)
      .filter(([, operation]) => operation.tags.includes(name))
      .map(([method, operation]) => {
        const heading = [
          badge(method.toUpperCase(), `method ${method === "get" ? "accent" : "good"}`),
          el("strong", "mono", path),
          el("span", "muted", operation.summary),
        ];
        return disclosure(heading, () => details(operation));
      }),
  );
  return el(
    "section",
    "group",
    el("h2", {}, name),
    el("p", "muted", marked(description)),
    el("div", "box", rows),
  );
}

const page = el("main", "page docs", skeleton());

async function load() {
  try {
    spec = parseYaml(await (await fetch("openapi.yaml")).text());
    const source = el(
      "a",
      { class: "button", href: "openapi.yaml", download: true },
      "openapi.yaml",
    );
    fill(
      page,
      el("header", "page-title", el("h1", {}, spec.info.title), source),
      el("p", {}, marked(spec.info.description)),
      spec.tags.map(group),
    );
  } catch (error) {
    fill(page, failure(error, load));
  }
}

fill(document.body, topBar("API"), page);
load();
