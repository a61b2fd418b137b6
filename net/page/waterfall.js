// The trace's spans as a tree, each with a bar for its time.
import { el, line } from "./dom.js";
import { count, duration, short } from "./format.js";
import { icon } from "./icons.js";
import { code } from "./long_text.js";
import { disclosure, gradualList } from "./widgets.js";

const MAX_DEPTH = 10;
const INLINE_LENGTH = 200;

/** @param {[string, unknown][]} entries */
function attributeList(entries) {
  /** @param {[string, unknown]} entry */
  function row([key, value]) {
    const text = typeof value === "string" ? value : JSON.stringify(value);
    const isInline = text.length <= INLINE_LENGTH && !/^[[{]|\n/.test(text);
    return el(
      "div",
      "attribute",
      el("bdi", "muted", key.slice(0, INLINE_LENGTH)),
      isInline ? el("bdi", {}, text) : code(text),
    );
  }
  return gradualList("attributes", entries, row, 50);
}

/** @param {Span} span */
function spanDetails(span) {
  const own = Object.entries({
    "span id": span.span_id,
    service: span.service,
    error: span.status_message,
  });
  return [
    attributeList([...own.filter(([, value]) => value), ...Object.entries(span.attributes)]),
    gradualList("events", span.events, ({ name, attributes }) => [
      el("h3", {}, "Event: ", line(name)),
      attributeList(Object.entries(attributes)),
    ]),
  ];
}

/** @param {Span} span @param {Kept} kept */
function spanRow(span, kept) {
  const { kind } = span;
  const known = kind === "agent" || kind === "model" || kind === "tool" ? kind : "span";
  const failed = span.status === "error";
  const tone = failed ? "kind-failed" : `kind-${known}`;
  const tokens = (span.input_tokens ?? 0) + (span.output_tokens ?? 0);
  const whole = kept.duration_ms || 1;
  const name = el(
    "span",
    { class: "span-name", "--depth": Math.min(span.depth, MAX_DEPTH), title: span.name },
    el(
      "span",
      { class: `span-kind ${tone}`, role: "img", "aria-label": failed ? "failed" : known },
      icon(failed ? "alert" : known),
    ),
    line(span.name),
    tokens > 0 && el("span", "span-tokens", `${short(tokens)} tokens`),
  );
  const bar = el("span", {
    class: `span-bar ${tone}`,
    "--start": span.start_ms / whole,
    "--length": span.duration_ms / whole,
  });
  const time = el("span", "span-time", !kept.rebuilt && duration(span.duration_ms));
  return disclosure([name, el("span", "span-track", bar), time], () => spanDetails(span));
}

/** @param {Kept} kept @returns {import("./run.js").Section} */
export function waterfallSection(kept) {
  const { spans, span_count, rebuilt, duration_ms } = kept;
  if (!spans.length) return null;
  const ticks = [0, 0.5, 1].map((share) => el("span", {}, duration(share * duration_ms)));
  const body = [
    rebuilt &&
      el(
        "p",
        "muted",
        "This run came without times, so the bars show only the order of its steps.",
      ),
    kept.cut &&
      el("p", "muted", "This trace is too large to read whole, so some of it is left out."),
    spans.length < span_count &&
      el("p", "muted", `These are the first ${count(spans.length)} spans.`),
    el(
      "div",
      `box waterfall ${rebuilt ? "untimed" : ""}`,
      !rebuilt && el("div", { class: "span-axis", "aria-hidden": "true" }, el("div", {}, ticks)),
      gradualList("spans", spans, (span) => spanRow(span, kept), rebuilt ? 12 : 60),
    ),
  ];
  return { title: "Spans", count: span_count, body };
}
