// JSON text, indented for reading. It works on the text, so numbers and key order stay as sent.

/** @typedef {[kind: string, text: string]} Piece */

const MAX_INDENT = 20;

/** The index after the string that opens at `start`. @param {string} json @param {number} start */
function stringEnd(json, start) {
  let at = start + 1;
  while (json[at] !== '"') at += json[at] === "\\" ? 2 : 1;
  return at + 1;
}

/** @param {string} json valid @returns {Generator<Piece, void>} */
function* layOut(json) {
  const token = /\s*([[{]\s*[\]}]|[[\]{},:"]|[^\s\]},]+)/y;
  const colon = /\s*:/y;
  let depth = 0;
  const newLine = () => `\n${"  ".repeat(Math.min(depth, MAX_INDENT))}`;
  for (let match; (match = token.exec(json));) {
    const text = match[1];
    if (text === '"') {
      const start = token.lastIndex - 1;
      colon.lastIndex = token.lastIndex = stringEnd(json, start);
      // Scripts and file contents read better with their real line breaks.
      const content = JSON.parse(json.slice(start, token.lastIndex));
      const indented = content.replaceAll("\n", `${newLine()}  `);
      yield [colon.test(json) ? "json-key" : "json-string", `"${indented}"`];
    } else if (text === "{" || text === "[") {
      depth++;
      yield ["", text + newLine()];
    } else if (text === "}" || text === "]") {
      depth--;
      yield ["", newLine() + text];
    } else if (text === "," || text === ":") {
      yield ["", text === "," ? `,${newLine()}` : ": "];
    } else {
      yield [/^[[{]/.test(text) ? "" : "json-literal", text];
    }
  }
}

/** Null unless `text` is a JSON object or array. @param {string} text */
export function jsonPieces(text) {
  if (!/^\s*[[{]/.test(text)) return null;
  try {
    JSON.parse(text);
  } catch {
    return null;
  }
  return layOut(text);
}
