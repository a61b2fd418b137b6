// The state of each judge and exporter.
import { el, line } from "./dom.js";
import { count, words } from "./format.js";
import { badge, card, table, timeAgo } from "./widgets.js";

/** @type {Record<string, string>} */
const TONES = {
  ok: "good",
  delivered: "good",
  failing: "bad",
  stopped: "bad",
  dead: "bad",
  awaiting_replay: "warn",
};

/** @param {string} state */
export const stateBadge = (state) => badge(words(state), `dotted ${TONES[state] ?? ""}`);

/** @param {string} name @param {string} detail @param {PeerState} peer */
function peerRow(name, detail, peer) {
  const { state, last_error, last_ok_at } = peer;
  const isTroubled = TONES[state] === "bad";
  return [
    el(
      "div",
      "stack",
      line(name),
      line(detail, "muted"),
      isTroubled && el("bdi", "problem", last_error),
    ),
    stateBadge(state),
    count(peer.queued + peer.awaiting_replay),
    last_ok_at ? timeAgo(last_ok_at) : el("span", "muted", "never"),
  ];
}

/** @param {Status} status */
export function healthCards({ judges, exporters }) {
  const columns = ["State", "#Waiting", "#?Last success"];
  const judgeRows = judges.map((judge) =>
    peerRow(
      judge.agent || "Default",
      [...new Set([judge.kind, judge.model])].filter(Boolean).join(" · "),
      judge,
    ),
  );
  const exporterRows = exporters.map((each) => peerRow(each.name, each.endpoint ?? "", each));
  const none = el(
    "p",
    "card-body muted",
    "None is configured, so kept runs stay on this page only.",
  );
  return el(
    "div",
    "cards wide",
    card("Judges", null, table(["Agent", ...columns], judgeRows)),
    card("Exporters", null, exporters.length ? table(["Name", ...columns], exporterRows) : none),
  );
}
