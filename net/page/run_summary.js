// What a reviewer reads first, and the run's figures.
import { el, line } from "./dom.js";
import { count, dollars, duration, words } from "./format.js";
import { stateBadge } from "./health.js";
import { prose } from "./long_text.js";
import { badge, figures, severityBadge, table, timeAgo } from "./widgets.js";

/** @typedef {import("./run.js").Section} Section */

const HEADLINE_LENGTH = 200;
/** @type {[keyof Decision, string][]} */
const CAVEATS = [
  ["content_missing", "The trace lacks some of its text."],
  ["revised", "It was decided again after late spans."],
  ["partial", "Some earlier spans were gone by then."],
];

/** @param {string} label @param {Child} body */
export const field = (label, body, className = "") =>
  el("div", `field ${className}`, el("h3", {}, label), body);

/** @param {Decision} decision */
function verdict(decision) {
  const severity = severityBadge(decision.severity);
  const caveats = CAVEATS.filter(([key]) => decision[key]).map(([, text]) => text);
  const causes = new Set([decision.cause !== "correct" && decision.cause, decision.rule]);
  return el(
    "div",
    `verdict ${severity.classList[1] ?? ""}`,
    el(
      "div",
      "row",
      el("h3", {}, "Why it was kept"),
      [...causes].map((name) => name && badge(words(name))),
      decision.policies?.map((name) => badge(`policy: ${name}`)),
      severity,
    ),
    prose(decision.reason),
    caveats.length > 0 && el("p", "muted", caveats.join(" ")),
  );
}

/** @param {Kept} kept */
export function summary({ run, decision }) {
  const absent = (/** @type {string} */ text) => el("p", "absent", text);
  const exchange = run
    ? [
        field(
          "Question",
          run.question ? prose(run.question, 700) : absent("No question was recorded."),
          run.question.length < HEADLINE_LENGTH ? "question headline" : "question",
        ),
        field(
          "Answer",
          run.final_answer.trim()
            ? prose(run.final_answer, 900)
            : absent("The agent gave no answer."),
          "answer",
        ),
      ]
    : absent("This trace is not an agent run, so it has no question or answer.");
  return el("div", "run-summary", exchange, verdict(decision));
}

/** @param {Kept} kept @returns {Section} */
export function usageSection({ run, decision, rebuilt, duration_ms }) {
  /** @type {[string, Child, Child?][]} */
  const entries = [];
  if (run?.model) entries.push(["Model", line(run.model)]);
  if (run?.input_tokens) entries.push(["Input tokens", count(run.input_tokens)]);
  if (run?.output_tokens) entries.push(["Output tokens", count(run.output_tokens)]);
  if (run?.cost_usd) entries.push(["Cost", dollars(run.cost_usd)]);
  const isStated = entries.length > 0;
  if (!rebuilt) entries.push(["Duration", duration(duration_ms)]);
  if (decision.model)
    entries.push(
      ["Judge", line(decision.model)],
      ["Judging time", duration(decision.latency_ms ?? 0)],
    );
  if (decision.input_tokens) entries.push(["Judge tokens", count(decision.input_tokens)]);
  const remark = !isStated && el("p", "muted", "The trace states no tokens or cost of its own.");
  return { title: "Tokens and cost", body: [remark, entries.length > 0 && figures(entries)] };
}

/** @param {Kept} kept @returns {Section} */
export function deliverySection({ deliveries }) {
  if (!deliveries.length) return null;
  const rows = deliveries.map(({ exporter, state, at, error }) => [
    line(exporter),
    stateBadge(state),
    error ? el("bdi", "muted", error) : at && timeAgo(at),
  ]);
  return {
    title: "Delivery",
    body: el("div", "box", table(["Exporter", "State", "Detail"], rows)),
  };
}
