// The Marks tab: how often kept runs were real failures, and the marks as labels.
import { download, get } from "./api.js";
import { el, fill, line } from "./dom.js";
import { count, counted, percent } from "./format.js";
import { icon } from "./icons.js";
import { href } from "./location.js";
import { button, card, failure, figures, meter, notice, skeleton, table } from "./widgets.js";

const FILE_NAME = "marks.jsonl";

/** Wilson's 95% interval for a share. @param {number} hits @param {number} total */
function likelyRange(hits, total) {
  const z = 1.96;
  const centre = hits + (z * z) / 2;
  const spread = z * Math.sqrt((hits * (total - hits)) / total + (z * z) / 4);
  return [centre - spread, centre + spread]
    .map((end) => percent(Math.max(0, end) / (total + z * z)))
    .join(" to ");
}

/** @param {Status["precision"][0]} marks */
function agentRow({ agent, failed, fine }) {
  const share = failed / (failed + fine);
  return [
    agent
      ? el("a", { class: "stack", href: href({ agent, mark: "any" }) }, line(agent))
      : el("span", "muted", "No name"),
    count(failed),
    count(fine),
    el("span", "share", meter(share), percent(share)),
    el("span", "muted", likelyRange(failed, failed + fine)),
  ];
}

/** @param {Status} status */
function report({ precision, kept }) {
  const review = el("a", { class: "button", href: href({ mark: "none" }) }, "Review unmarked runs");
  const failed = precision.reduce((sum, each) => sum + each.failed, 0);
  const total = precision.reduce((sum, each) => sum + each.fine, failed);
  if (!total) {
    const how = [
      "Open a run, and press ",
      el("kbd", {}, "f"),
      " if it failed or ",
      el("kbd", {}, "g"),
      " if it was fine. Marks train the local judge, and show how often kept runs are real failures.",
    ];
    return notice("check", "No marks yet", el("p", {}, how), review);
  }
  const save = button([icon("download"), "Export labels"], () => download("v1/marks", FILE_NAME), {
    class: "button primary",
  });
  return [
    el("header", "page-title", el("h1", {}, "Marks"), el("div", "row", review, save)),
    figures([
      ["Marked", count(total), `${counted(kept, "run")} stored`],
      ["Failed", count(failed)],
      ["Fine", count(total - failed)],
      ["Real failures", percent(failed / total), `likely ${likelyRange(failed, total)}`],
    ]),
    card(
      "Precision by agent",
      el("span", "muted", "The share of marked runs that really failed"),
      table(["Agent", "#Failed", "#Fine", "Precision", "#?95% interval"], precision.map(agentRow)),
    ),
    el(
      "p",
      "muted",
      "To measure a judge against these marks, export them and run ",
      el("code", {}, `tailwise eval ${FILE_NAME}`),
      ".",
    ),
  ];
}

/** @returns {View} */
export function marksView() {
  const element = el("main", "page", skeleton());
  async function update() {
    try {
      fill(element, report(await get("v1/status")));
    } catch (error) {
      fill(element, failure(error, update));
    }
  }
  return { element, update };
}
