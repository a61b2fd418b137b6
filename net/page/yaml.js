// Reads the YAML that openapi.yaml is written in: block mappings and lists, folded text, and flow
// collections on one line. It has no anchors, tags or multi-line scalars other than `>-`.

const KEY = /^("[^"]*"|[^\s"{[].*?):(?: +(.*))?$/;

/** @param {string} text @returns {unknown} */
function scalar(text) {
  return /^(".*"|true|false|null|-?\d+(\.\d+)?)$/.test(text) ? JSON.parse(text) : text;
}

/** @param {string} text @returns {unknown} */
function inline(text) {
  if (!/^[[{]/.test(text)) return scalar(text);
  const word = /"(?:[^"\\]|\\.)*"|[^\s[\]{},:](?:[^[\]{},:]|:(?! ))*/g;
  return JSON.parse(text.replace(word, (each) => JSON.stringify(scalar(each.trim()))));
}

/** @param {string} text @returns {any} */
export function parseYaml(text) {
  const lines = text.split("\n").filter((line) => !/^\s*(#|$)/.test(line));
  let at = 0;
  const indent = () => (at < lines.length ? lines[at].search(/\S/) : -1);

  /** @param {number} depth */
  function folded(depth) {
    const parts = [];
    while (indent() > depth) parts.push(lines[at++].trim());
    return parts.join(" ");
  }

  /** @param {number} depth */
  function list(depth) {
    const items = [];
    while (indent() === depth) {
      lines[at] = lines[at].replace("-", " ");
      items.push(block());
    }
    return items;
  }

  /** @param {number} depth */
  function mapping(depth) {
    /** @type {Record<string, unknown>} */
    const members = {};
    while (indent() === depth) {
      const [, key, rest] = KEY.exec(lines[at++].trim()) ?? [];
      members[String(scalar(key))] = rest === ">-" ? folded(depth) : rest ? inline(rest) : block();
    }
    return members;
  }

  /** @returns {unknown} */
  function block() {
    const line = lines[at].trim();
    if (line.startsWith("- ")) return list(indent());
    return KEY.test(line) ? mapping(indent()) : inline(lines[at++].trim());
  }

  return block();
}
