// Small parts that several views share.
import { append, el, fill, line } from "./dom.js";
import { ago, count } from "./format.js";
import { icon } from "./icons.js";

/** @typedef {import("./icons.js").IconName} IconName */

const TOAST_MS = 5000;

/** Holds the latest message, which a screen reader reads out. */
export const toasts = el("div", { class: "toasts", role: "status" });

/** @param {Child[]} message */
export function toast(...message) {
  const element = el("div", "toast", message);
  fill(toasts, element);
  setTimeout(() => element.remove(), TOAST_MS);
}

/** Runs `action`, and says so if it fails. @param {() => unknown} action */
export async function attempt(action) {
  try {
    await action();
  } catch (error) {
    toast(icon("alert"), /** @type {Error} */ (error).message);
  }
}

/** @param {Child} label @param {() => unknown} action @param {Attributes} [attributes] */
export function button(label, action, attributes) {
  const onclick = () => attempt(action);
  return el("button", { type: "button", class: "button", onclick, ...attributes }, label);
}

/** @param {IconName} name @param {string} title @param {() => unknown} action */
export function iconButton(name, title, action, disabled = false) {
  return button(icon(name), action, {
    class: "button quiet",
    title,
    "aria-label": title,
    disabled,
  });
}

/** @param {string} text @param {string} what */
export function copyButton(text, what) {
  // Browsers offer the clipboard only on localhost and over HTTPS.
  if (!navigator.clipboard) return null;
  return iconButton("copy", `Copy ${what}`, async () => {
    await navigator.clipboard.writeText(text);
    toast(`Copied ${what}`);
  });
}

/** @param {string} text @param {string} [tone] bad, warn, good or accent */
export const badge = (text, tone = "") => line(text, `badge ${tone}`);

/** @param {number | null | undefined} severity */
export function severityBadge(severity) {
  if (typeof severity !== "number")
    return el("span", { class: "severity", title: "No severity" }, "–");
  const tone = severity >= 0.75 ? "bad" : severity >= 0.4 ? "warn" : "";
  return el("span", { class: `severity ${tone}`, title: "Severity" }, severity.toFixed(2));
}

/** @param {string} time */
export function timeAgo(time) {
  return el("time", { datetime: time, title: new Date(time).toLocaleString() }, ago(time));
}

/** @param {number} share from 0 to 1 @param {string} [tone] */
export const meter = (share, tone = "") => el("span", { class: `meter ${tone}`, "--share": share });

/** @param {IconName} name @param {string} title @param {Child[]} rest */
export function notice(name, title, ...rest) {
  return el("div", "notice", el("span", "notice-icon", icon(name)), el("h2", {}, title), rest);
}

/** @param {unknown} error @param {() => unknown} retry @param {Child} [otherWay] */
export function failure(error, retry, otherWay) {
  const actions = el("div", "row", button("Try again", retry), otherWay);
  const message = el("p", { role: "alert" }, /** @type {Error} */ (error).message);
  return notice("alert", "This did not load", message, actions);
}

export function skeleton() {
  const bars = Array.from({ length: 6 }, () => el("div"));
  return el("div", { class: "skeleton", role: "progressbar", "aria-label": "Loading" }, bars);
}

/** @param {string} title @param {Child} aside @param {Child[]} body */
export function card(title, aside, ...body) {
  return el("section", "card", el("header", {}, el("h2", {}, title), aside), body);
}

/** @param {[string, Child, Child?][]} entries each a label, a value and perhaps a remark */
export function figures(entries) {
  const figure = (/** @type {typeof entries[0]} */ [label, value, remark]) =>
    el("div", {}, el("dt", {}, label), el("dd", {}, value, remark && el("small", {}, remark)));
  return el("dl", "figures", entries.map(figure));
}

/**
 * A heading with # is of a column of numbers, and one with ? of a column that a narrow window drops.
 * @param {string[]} headings @param {Child[][]} rows
 */
export function table(headings, rows) {
  const kind = (/** @type {number} */ column) =>
    `${headings[column].includes("#") ? "number" : ""} ${headings[column].includes("?") ? "optional" : ""}`;
  const head = el(
    "tr",
    {},
    headings.map((text, i) => el("th", kind(i), text.replace(/[#?]/g, ""))),
  );
  const body = rows.map((cells) =>
    el(
      "tr",
      {},
      cells.map((cell, i) => el("td", kind(i), cell)),
    ),
  );
  return el("div", "table", el("table", {}, el("thead", {}, head), el("tbody", {}, body)));
}

/** Its body is built when it first opens. @param {Child} summary @param {() => Child} body */
export function disclosure(summary, body, open = false) {
  const details = el("details", { open }, el("summary", {}, icon("right"), summary));
  const build = () => append(details, el("div", "disclosed", body()));
  if (open) build();
  else details.addEventListener("toggle", build, { once: true });
  return details;
}

/**
 * The first items, and a button for more.
 * @template T
 * @param {string} className @param {T[]} items @param {(item: T, index: number) => Child} render
 */
export function gradualList(className, items, render, first = 30) {
  const STEP = 250;
  const list = el("div", className);
  const more = button("", () => show(STEP), { class: "more" });
  let shown = 0;
  /** @param {number} amount */
  function show(amount) {
    append(
      list,
      items.slice(shown, shown + amount).map((item, i) => render(item, shown + i)),
    );
    shown += amount;
    const left = items.length - shown;
    fill(more, left > STEP ? `Show ${STEP} more of ${count(left)}` : `Show ${left} more`);
    more.hidden = left <= 0;
  }
  show(first);
  return [list, more];
}
