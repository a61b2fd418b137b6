// Traces that could not be judged or delivered, and sending them round again.
import { post } from "./api.js";
import { el, line } from "./dom.js";
import { count, counted, words } from "./format.js";
import { icon } from "./icons.js";
import { badge, button, card, table, timeAgo, toast } from "./widgets.js";

/** @param {Letters} found @param {() => unknown} refresh */
export function deadLetterCard({ total, letters }, refresh) {
  if (!total)
    return card(
      "Dead letters",
      null,
      el("p", "card-body muted", "None. A trace that cannot be judged or delivered waits here."),
    );

  /** @param {string} label @param {object} which */
  const replayButton = (label, which) =>
    button([icon("replay"), label], async () => {
      const { replayed } = await post("v1/dlq/replay", which);
      toast(`${counted(replayed, "dead letter")} queued again.`);
      await refresh();
    });
  const rows = letters.map(({ stream, sequence, ...letter }) => [
    el(
      "div",
      "stack",
      line(letter.trace_id, "mono"),
      line(letter.exporter ? `to ${letter.exporter}` : "to the judge", "muted"),
    ),
    el(
      "div",
      "stack",
      el(
        "span",
        "row",
        badge(words(letter.reason), letter.replays_itself ? "warn" : "bad"),
        letter.replays_itself && el("span", "muted", "replays by itself"),
      ),
      el("bdi", "muted", letter.error),
    ),
    timeAgo(letter.stored_at),
    replayButton("Replay", { stream, sequence }),
  ]);
  const rest =
    total > letters.length &&
    el(
      "p",
      "card-body muted",
      `And ${count(total - letters.length)} more, which `,
      el("code", {}, "tailwise dlq ls"),
      " lists.",
    );
  return card(
    "Dead letters",
    [badge(count(total), "bad"), replayButton("Replay all", {})],
    table(["Trace", "Reason", "#?Since", "#"], rows),
    rest,
  );
}
