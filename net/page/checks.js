// How a run was judged: each check against its threshold, and the text that the judge read.
import { el, line } from "./dom.js";
import { words } from "./format.js";
import { code, prose } from "./long_text.js";
import { badge, meter } from "./widgets.js";

/** @typedef {import("./run.js").Section} Section */

/** @param {Check} check */
function checkRow({ name, value, threshold, flagged }) {
  const hasThreshold = typeof threshold === "number";
  const against = hasThreshold && ` ${value >= threshold ? "≥" : "<"} ${threshold.toFixed(2)}`;
  return el(
    "div",
    `check ${flagged ? "flagged" : ""}`,
    line(words(name)),
    el(
      "span",
      "gauge",
      meter(value, flagged ? "bad" : "plain"),
      hasThreshold && el("span", { class: "threshold", "--at": threshold, title: "Threshold" }),
    ),
    el("span", "check-value", el("strong", {}, value.toFixed(2)), against),
  );
}

/** @param {Kept} kept @returns {Section} */
export function checksSection({ checks, decision }) {
  const rules = (decision.rules ?? []).map(({ name, on_fail, reason }) =>
    el(
      "div",
      "check fired",
      line(name),
      prose(reason),
      badge(
        on_fail === "keep" ? "rule: keeps" : "rule: signal",
        on_fail === "keep" ? "bad" : "warn",
      ),
    ),
  );
  const total = rules.length + checks.length;
  if (!total) return null;
  const remark =
    checks.some((check) => check.threshold === null) &&
    el("p", "muted", "A check without a threshold raises no flag.");
  return {
    title: "Checks",
    count: total,
    body: [remark, el("div", "box", rules, checks.map(checkRow))],
  };
}

/** @param {Kept} kept @returns {Section} */
export function judgeSection({ slice, decision }) {
  const title = "What the judge saw";
  if (!slice) {
    const why = decision.model
      ? "The built-in judge read the whole run, as shown above."
      : "Nothing. This was decided without a judge.";
    return { title, body: el("p", "muted", why) };
  }
  const remark = decision.trimmed && el("p", "muted", "The run was shortened to fit the judge.");
  return { title, body: [remark, code(slice)] };
}
