// One page of kept runs, and what stands in for it when there are none.
import { get } from "./api.js";
import { connectGuide } from "./connect.js";
import { el, fill, line } from "./dom.js";
import { clearFilters } from "./filters.js";
import { count, counted, words } from "./format.js";
import { icon } from "./icons.js";
import { badge, button, iconButton, notice, severityBadge, timeAgo } from "./widgets.js";

/** @param {Element} row @param {Mark} mark */
export function drawMark(row, mark) {
  const sign =
    mark &&
    el(
      "span",
      `badge ${mark === "failed" ? "bad" : "good"}`,
      icon(mark === "failed" ? "cross" : "check"),
      mark,
    );
  fill(/** @type {Element} */ (row.querySelector(".row-mark")), sign);
}

/** @param {KeptRow} run */
export function runRow(run) {
  const row = el(
    "a",
    { class: "run-row", "data-id": run.id },
    severityBadge(run.severity),
    el(
      "span",
      "row-text",
      line(run.question || run.trace_id, "row-question"),
      line(run.reason, "row-reason"),
    ),
    el(
      "span",
      "row-facts",
      line(run.agent || "–", "row-agent"),
      el(
        "span",
        "row-cause",
        badge(words(run.cause && run.cause !== "correct" ? run.cause : run.rule)),
      ),
      el("span", "row-mark"),
      timeAgo(run.kept_at),
    ),
  );
  drawMark(row, run.mark);
  return row;
}

export function listHeading() {
  const cells = (/** @type {string[]} */ ...names) => names.map((name) => el("span", {}, name));
  const facts = el("span", "row-facts", cells("Agent", "Cause", "Mark", "Kept"));
  return el(
    "div",
    { class: "run-row heading", "aria-hidden": "true" },
    cells("Severity", "Question and reason"),
    facts,
  );
}

/** @param {KeptList} list @param {(step: number) => void} turn @param {() => void} refresh */
export function pager({ offset, total, runs }, turn, refresh) {
  const end = offset + runs.length;
  const isAll = runs.length === total;
  return [
    el(
      "span",
      { role: "status" },
      !isAll && `${count(offset + 1)}–${count(end)} of `,
      counted(total, "run"),
    ),
    iconButton("replay", "Look for new runs (r)", refresh),
    !isAll && iconButton("left", "Previous page", () => turn(-1), offset === 0),
    !isAll && iconButton("right", "Next page", () => turn(1), end >= total),
  ];
}

/** The search may be the id of a trace that was not kept. @param {string | null} search */
async function whyNotKept(search) {
  if (!search) return null;
  const why = await get(`v1/why?${new URLSearchParams({ trace_id: search.trim() })}`).catch(
    () => null,
  );
  return (
    why &&
    why.state !== "kept" &&
    el("p", {}, "About the trace with this id: ", el("bdi", {}, why.summary))
  );
}

/** @param {KeptList} list @param {URLSearchParams} params */
export async function emptyList(list, params) {
  if (list.stored) {
    const hint =
      (await whyNotKept(params.get("q"))) ||
      el("p", {}, `The filter leaves out all of ${counted(list.stored, "kept run")}.`);
    return notice("search", "No runs match", hint, button("Clear the filter", clearFilters));
  }
  /** @type {Status} */
  const { totals } = await get("v1/status");
  if (!totals.decided) return connectGuide(await get("v1/listeners"), totals.spans);
  const progress = `${counted(totals.decided, "run")} decided so far. Those that probably failed will show up here.`;
  return notice("inbox", "Nothing to review", el("p", {}, progress));
}
