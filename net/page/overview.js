// The Overview tab: traffic, what is kept and why, and whether everything works.
import { get } from "./api.js";
import { lineChart } from "./chart.js";
import { connectGuide } from "./connect.js";
import { deadLetterCard } from "./dead_letters.js";
import { el, fill, line } from "./dom.js";
import { bytes, count, percent, short, words } from "./format.js";
import { healthCards } from "./health.js";
import { icon } from "./icons.js";
import { href } from "./location.js";
import { card, failure, figures, meter, skeleton, timeAgo } from "./widgets.js";

const RANGES = { "1h": "Last hour", "24h": "Last 24 hours" };
const SHOWN_CAUSES = 6;
const SHOWN_LETTERS = 10;

/** @param {NatsState} nats */
function natsNotice({ connected, problem, span_requests, messages, lag_seconds }) {
  const backlog =
    `${count(span_requests)} span requests and ${count(messages)} messages to replicate, ` +
    `${count(lag_seconds)} s behind.`;
  const trouble = `NATS: ${problem}. ${backlog}`;
  return connected
    ? el("p", "muted", `Sharing work through NATS: ${backlog}`)
    : el("p", { class: "banner", role: "alert" }, icon("alert"), trouble);
}

/** @param {string} name @param {Exclude<keyof Point, "at">} key */
const series = (name, key, scale = 1) => ({
  name,
  value: (/** @type {Point} */ point) => point[key] * scale,
});

/** @param {Timeline} timeline @param {Child} causes */
function charts({ step_seconds, points }, causes) {
  const perMinute = 60 / step_seconds;
  const draw = (/** @type {import("./chart.js").Chart} */ chart) => lineChart(chart, points);
  const powerOfTwo = (/** @type {number} */ most) =>
    2 ** Math.ceil(Math.log2(Math.max(most, 1024)));
  return el(
    "div",
    "cards",
    draw({
      title: "Traces a minute",
      format: short,
      series: [series("Decided", "decided", perMinute), series("Kept", "kept", perMinute)],
    }),
    draw({
      title: "Share kept",
      format: percent,
      top: (most) => [0.02, 0.1, 0.2, 0.5].find((top) => top >= most) ?? 1,
      series: [
        { name: "Kept", value: (point) => (point.decided ? point.kept / point.decided : NaN) },
      ],
    }),
    causes,
    draw({
      title: "Queue depths",
      format: short,
      series: [
        series("Open", "open_traces"),
        series("To judge", "queued_traces"),
        series("To export", "queued_exports"),
      ],
    }),
    draw({ title: "Disk", format: bytes, top: powerOfTwo, series: [series("Used", "disk_bytes")] }),
    draw({
      title: "Judge spend",
      format: short,
      series: [series("Tokens a minute", "judge_tokens", perMinute)],
    }),
  );
}

/** @param {FacetValue[]} all @param {string} since */
function causesCard(all, since) {
  const causes = all.filter(({ value }) => value && value !== "correct").slice(0, SHOWN_CAUSES);
  const rows = causes.map(({ value, count: runs }) =>
    el(
      "a",
      { href: href({ cause: value, since }) },
      line(words(value)),
      meter(runs / causes[0].count),
      el("span", "number", count(runs)),
    ),
  );
  return card(
    "Causes",
    el("span", "muted", "Kept runs"),
    rows.length
      ? el("div", "causes", rows)
      : el("p", "chart-empty", "No run was kept for a cause."),
  );
}

/** @param {Status} status */
function totals({ totals: sums, store, kept }) {
  return figures([
    ["Spans received", count(sums.spans)],
    ["Traces decided", count(sums.decided)],
    ["Kept", count(sums.kept), sums.decided > 0 && `${percent(sums.kept / sums.decided)} of those`],
    ["Runs stored", el("a", { href: href({}) }, count(kept))],
    ["Judge tokens", short(sums.judge_tokens)],
    ["Disk", bytes(store.used_bytes), store.max_bytes > 0 && `of ${bytes(store.max_bytes)}`],
  ]);
}

/** @param {string} range @param {() => unknown} refresh */
async function report(range, refresh) {
  /** @type {[Status, Timeline, KeptList, Letters]} */
  const [status, timeline, kept, letters] = await Promise.all([
    get("v1/status"),
    get(`v1/history?range=${range}`),
    get(`v1/kept?since=${range}&limit=0`),
    get(`v1/dlq?limit=${SHOWN_LETTERS}`),
  ]);
  const ranges = Object.entries(RANGES).map(([id, label]) =>
    el(
      "a",
      { href: href({ view: "overview", range: id }), "aria-current": id === range && "true" },
      label,
    ),
  );
  const isNew = !status.totals.decided && !status.kept;
  return [
    el(
      "header",
      "page-title",
      el(
        "div",
        {},
        el("h1", {}, "Overview"),
        el(
          "p",
          "muted",
          `tailwise ${status.version}. Counted since it started, `,
          timeAgo(status.started_at),
          ".",
        ),
      ),
      !isNew && el("nav", { class: "segments", "aria-label": "Time range" }, ranges),
    ),
    status.store.problem &&
      el("p", { class: "banner", role: "alert" }, icon("alert"), status.store.problem),
    status.nats && natsNotice(status.nats),
    isNew
      ? connectGuide(await get("v1/listeners"), status.totals.spans)
      : [totals(status), charts(timeline, causesCard(kept.facets.cause, range))],
    healthCards(status),
    deadLetterCard(letters, refresh),
  ];
}

/** @returns {View} */
export function overviewView() {
  const element = el("main", "page", skeleton());
  let range = "1h";
  let loads = 0;
  let isLoading = false;
  async function refresh() {
    const load = ++loads;
    isLoading = true;
    const body = await report(range, refresh).catch((error) => failure(error, refresh));
    if (load !== loads) return;
    isLoading = false;
    const { scrollTop } = element;
    fill(element, body);
    element.scrollTop = scrollTop;
  }
  return {
    element,
    update(params) {
      range = params.get("range") === "24h" ? "24h" : "1h";
      refresh();
    },
    tick() {
      // Redrawing would take away what someone is pointing at, has tabbed to or has selected.
      const isInUse =
        element.querySelector(":focus-visible, .plot:hover, :active") || getSelection()?.toString();
      if (!isInUse && !isLoading) refresh();
    },
  };
}
