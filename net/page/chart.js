// Lines over time. The plot stretches with its card, and the labels are HTML so that they do not.
import { el, fill, svg } from "./dom.js";
import { card } from "./widgets.js";

/**
 * @typedef {{name: string, value(point: Point): number}} Series NaN leaves a gap
 * @typedef {{title: string, series: Series[], format(value: number): string, top?(most: number): number}} Chart
 */

/** An even, round number that is at least `most`, so that half of it is round too. @param {number} most */
function roundTop(most) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(most, 1)));
  return unit * ([2, 4, 6, 8].find((step) => step * unit >= most) ?? 10);
}

/** @param {Point} point */
const clock = (point, seconds = false) =>
  new Date(point.at).toLocaleTimeString([], { timeStyle: seconds ? "medium" : "short" });

/** The stretches without a gap, as lists of coordinates. @param {number[]} shares of the height */
function stretches(shares) {
  /** @type {[number, number][][]} */
  const found = [[]];
  shares.forEach((share, i) => {
    if (Number.isNaN(share)) found.push([]);
    else found[found.length - 1].push([(100 * i) / (shares.length - 1), 100 * (1 - share)]);
  });
  return found.filter((stretch) => stretch.length);
}

/** @param {number[]} shares @param {number} index */
function curve(shares, index) {
  const parts = stretches(shares);
  const area = parts.map((part) => `M${part[0][0]},100L${part.join(" ")}V100z`).join("");
  // A lone point is a line of no length, which its round cap makes a dot.
  const stroke = parts.map((part) => `M${part[0]}L${part.join(" ")}`).join("");
  return svg(
    "g",
    { class: `series-${index}` },
    svg("path", { class: "area", d: area }),
    svg("path", { class: "stroke", d: stroke }),
  );
}

/** Reads out the point under the pointer, or the one that the arrow keys reach. @param {HTMLElement} plot @param {Point[]} points @param {(point: Point) => Child} describe */
function addCursor(plot, points, describe) {
  const tip = el("div", { class: "chart-tip", "aria-live": "polite" });
  const last = points.length - 1;
  let at = last;
  /** @param {number} index */
  function moveTo(index) {
    at = Math.max(0, Math.min(last, index));
    plot.style.setProperty("--at", String(at / last));
    tip.classList.toggle("to-left", at > last / 2);
    fill(tip, describe(points[at]));
  }
  plot.append(el("div", "chart-cursor", tip));
  plot.addEventListener("pointermove", (event) => {
    const { left, width } = plot.getBoundingClientRect();
    moveTo(Math.round(((event.clientX - left) / width) * last));
  });
  plot.addEventListener("keydown", ({ key }) =>
    moveTo(at + Number(key === "ArrowRight") - Number(key === "ArrowLeft")),
  );
  moveTo(last);
}

/** @param {Chart} chart @param {Point[]} points */
export function lineChart({ title, series, format, top = roundTop }, points) {
  const key = (/** @type {number} */ index) =>
    el("span", `chart-key series-${index}`, series[index].name);
  const legend = el(
    "span",
    "legend",
    series.map((_, i) => key(i)),
  );
  if (points.length < 2)
    return card(title, legend, el("p", "chart-empty", "Collecting the first points…"));

  const values = series.map((each) => points.map(each.value));
  const height = top(Math.max(0, ...values.flat().filter(Number.isFinite)));
  const plot = el(
    "div",
    {
      class: "plot",
      tabindex: 0,
      role: "group",
      "aria-label": `${title}. The arrow keys read its points.`,
    },
    svg(
      "svg",
      { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" },
      svg("path", { class: "grid", d: "M0,0H100M0,50H100M0,100H100" }),
      values.map((each, i) =>
        curve(
          each.map((value) => value / height),
          i,
        ),
      ),
    ),
  );
  addCursor(plot, points, (point) => [
    el("div", "muted", clock(point, true)),
    series.map(({ value }, i) =>
      el(
        "div",
        {},
        key(i),
        el("strong", {}, Number.isNaN(value(point)) ? "–" : format(value(point))),
      ),
    ),
  ]);
  const last = points.length - 1;
  const isBrief = Date.parse(points[last].at) - Date.parse(points[0].at) < 600000;
  const labels = (/** @type {string} */ axis, /** @type {string[]} */ texts) =>
    el(
      "div",
      axis,
      texts.map((text) => el("span", {}, text)),
    );
  const yAxis = labels("y-axis", [height, height / 2, 0].map(format));
  const xAxis = labels(
    "x-axis",
    [points[0], points[last]].map((point) => clock(point, isBrief)),
  );
  return card(title, legend, el("div", "chart", yAxis, plot, xAxis));
}
