// The pane that holds one run: its toolbar, its summary and the sections below.
import { download, get } from "./api.js";
import { checksSection, judgeSection } from "./checks.js";
import { el, fill, line } from "./dom.js";
import { count } from "./format.js";
import { icon } from "./icons.js";
import { deliverySection, summary, usageSection } from "./run_summary.js";
import { conversationSection, evidenceSection, toolCallsSection } from "./transcript.js";
import { waterfallSection } from "./waterfall.js";
import { button, copyButton, failure, iconButton, skeleton, timeAgo } from "./widgets.js";

/**
 * @typedef {{title: string, count?: number, body: Child} | null} Section
 * @typedef {{move(step: number): unknown, mark(mark: Mark): unknown, close(): void}} Actions
 */

const SECTIONS = [
  conversationSection,
  toolCallsSection,
  evidenceSection,
  waterfallSection,
  usageSection,
  checksSection,
  judgeSection,
  deliverySection,
];

/** @param {Kept} kept */
function runBody(kept) {
  const sections = SECTIONS.flatMap((section) => section(kept) ?? []).map(
    ({ title, count: amount, body }) => {
      const label = () => [title, amount !== undefined && el("span", "count", count(amount))];
      const heading = el("h2", { tabindex: -1 }, label());
      const element = el("section", { class: "run-section", "aria-label": title }, heading, body);
      const jump = () => {
        element.scrollIntoView();
        heading.focus({ preventScroll: true });
      };
      return { element, link: button(label(), jump, { class: "jump" }) };
    },
  );
  return [
    summary(kept),
    el(
      "nav",
      { class: "jumps", "aria-label": "Sections of the run" },
      sections.map((each) => each.link),
    ),
    sections.map((each) => each.element),
  ];
}

/** @param {Kept} kept */
function identity(kept) {
  const save = () => download(`v1/kept/${kept.id}/run`, `run-${kept.id}.json`);
  return [
    line(kept.decision.agent ?? "", "run-agent"),
    line(kept.trace_id, "run-id"),
    copyButton(kept.trace_id, "the trace id"),
    kept.run && iconButton("download", "Download the run as JSON", save),
    timeAgo(kept.kept_at),
  ];
}

/** @param {Actions} actions */
export function runPane(actions) {
  /** The id in the URL. @type {string | null} */
  let wanted = null;
  /** Null until that run is on the screen. @type {Kept | null} */
  let shown = null;

  /** @param {"failed" | "fine"} mark @param {string} label @param {string} key */
  const markButton = (mark, label, key) =>
    button(
      [
        icon(mark === "failed" ? "cross" : "check"),
        label,
        el("kbd", { "aria-hidden": "true" }, key),
      ],
      () => actions.mark(shown?.mark === mark ? null : mark),
      { class: `button mark-${mark}`, value: mark, "aria-keyshortcuts": key },
    );
  const marks = [markButton("failed", "Failed", "f"), markButton("fine", "Fine", "g")];
  const title = el("div", "run-title");
  const body = el("div", { class: "run-body", tabindex: -1 });
  const toolbar = el(
    "header",
    "run-bar",
    iconButton("cross", "Back to the list (Esc)", actions.close),
    iconButton("up", "Previous run (k)", () => actions.move(-1)),
    iconButton("down", "Next run (j)", () => actions.move(1)),
    title,
    marks,
  );
  const element = el("article", { class: "run", "aria-label": "Run" }, toolbar, body);

  function drawMarks() {
    for (const each of marks) each.ariaPressed = String(shown?.mark === each.value);
  }

  /** @param {string} id */
  async function load(id) {
    body.ariaBusy = "true";
    try {
      /** @type {Kept} */
      const kept = await get(`v1/kept/${encodeURIComponent(id)}`);
      if (wanted !== id) return;
      fill(body, runBody(kept));
      shown = kept;
    } catch (error) {
      if (wanted !== id) return;
      fill(
        body,
        failure(error, () => load(id)),
      );
    }
    fill(title, shown && identity(shown));
    for (const each of marks) each.disabled = !shown;
    drawMarks();
    body.ariaBusy = "false";
    body.scrollTop = 0;
    // So that the arrow keys and the space bar scroll the run.
    if (!document.activeElement?.closest(".filters, .run-bar")) body.focus();
  }

  return {
    element,
    shown: () => shown,
    /** @param {string | null} id */
    show(id) {
      if (id === wanted) return;
      if (wanted === null) {
        fill(title);
        fill(body, skeleton());
      }
      wanted = id;
      shown = null;
      if (id !== null) load(id);
    },
    /** @param {number} id @param {Mark} mark */
    setMark(id, mark) {
      if (shown?.id === id) shown.mark = mark;
      drawMarks();
    },
  };
}
