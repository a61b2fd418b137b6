// Text of any length, laid out a part at a time.
import { append, el } from "./dom.js";
import { jsonPieces } from "./json_pieces.js";
import { button } from "./widgets.js";

/** @typedef {import("./json_pieces.js").Piece} Piece */

// A line counts as this many characters, so that many short lines are cut too.
const LINE_COST = 60;
const LATER_BUDGET = 60000;
const DIFF = /^diff --git /;

/** How much of `text` fits, and what is then left of the budget. @param {string} text @param {number} budget */
function measure(text, budget) {
  let length = 0;
  for (const character of text) {
    if (budget <= 0) break;
    budget -= character === "\n" ? LINE_COST : 1;
    length += character.length;
  }
  return [length, budget];
}

/** @param {HTMLElement} body @param {Iterator<Piece, void>} pieces @param {number} firstBudget */
function reveal(body, pieces, firstBudget) {
  const more = button("Show more", () => show(LATER_BUDGET), { class: "more" });
  let next = pieces.next().value;
  /** @param {number} budget */
  function show(budget) {
    while (next && budget > 0) {
      const [kind, text] = next;
      const [length, left] = measure(text, budget);
      append(body, kind ? el("span", kind, text.slice(0, length)) : text.slice(0, length));
      next = length < text.length ? [kind, text.slice(length)] : pieces.next().value;
      budget = left;
    }
    more.hidden = !next;
    body.classList.toggle("cut", Boolean(next));
  }
  show(firstBudget);
  return el("div", "long-text", body, more);
}

/** @param {string} text */
const whole = (text) => /** @type {Piece[]} */ ([["", text]]).values();

/** @param {string} text @returns {Generator<Piece, void>} */
function* withFences(text) {
  let start = 0;
  let isInside = false;
  for (const { index, 0: fence } of text.matchAll(/^```.*/gm)) {
    const end = isInside ? index + fence.length : index;
    yield [isInside ? "fenced" : "", text.slice(start, end)];
    start = end;
    isInside = !isInside;
  }
  yield [isInside ? "fenced" : "", text.slice(start)];
}

/** @param {string} text @returns {Generator<Piece, void>} */
function* asDiff(text) {
  /** @type {Record<string, string>} */
  const kinds = { "+": "added", "-": "removed", "@": "json-key" };
  for (const [row] of text.matchAll(/[^\n]*\n|[^\n]+/g)) yield [kinds[row[0]] ?? "", row];
}

/** What a person or a model wrote. @param {string} text */
export function prose(text, budget = 900) {
  if (DIFF.test(text)) return code(text, budget);
  return reveal(el("div", "prose"), withFences(text.trim()), budget);
}

/** What a program wrote, indented and coloured if it is JSON. @param {unknown} value */
export function code(value, budget = 1500) {
  const text = typeof value === "string" ? value : JSON.stringify(value);
  const pieces = DIFF.test(text) ? asDiff(text) : (jsonPieces(text) ?? whole(text.trimEnd()));
  return reveal(el("pre", "code"), pieces, budget);
}
