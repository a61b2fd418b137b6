// The controls above the list. They write to the URL, and are drawn from it.
import { el, fill } from "./dom.js";
import { count, words } from "./format.js";
import { icon } from "./icons.js";
import { change } from "./location.js";
import { button } from "./widgets.js";

/** @typedef {[value: string, label: string][]} Choices */

const TYPING_MS = 200;
const FACETS = { agent: "Agent", cause: "Cause", flag: "Flag", policy: "Policy" };
/** @type {Record<string, [string, Choices]>} */
const MENUS = {
  since: [
    "Any time",
    [
      ["1h", "Last hour"],
      ["24h", "Last 24 hours"],
      ["7d", "Last 7 days"],
    ],
  ],
  mark: [
    "Any mark",
    [
      ["none", "Not marked"],
      ["failed", "Marked failed"],
      ["fine", "Marked fine"],
      ["any", "Marked"],
    ],
  ],
  sort: ["Most severe first", [["newest", "Newest first"]]],
};

/** The parameters that narrow the list. Some have no control, and come only from a link. */
export const FILTERS = ["q", ...Object.keys(FACETS), "since", "mark", "until", "rule", "trace_id"];

export function clearFilters() {
  change({ ...Object.fromEntries(FILTERS.map((key) => [key, null])), offset: null });
}

/** A native menu, laid invisibly over a label that is only as wide as its choice. @param {string} key */
function menu(key) {
  const label = el("bdi", "line");
  const select = el("select", {
    name: key,
    "aria-label": key,
    onchange: () => change({ [key]: select.value, offset: null }),
  });
  const element = el("div", `menu menu-${key}`, label, icon("down"), select);
  /** @param {string} unset @param {Choices} choices @param {string} value */
  function draw(
    unset,
    choices,
    value,
    shownAs = choices.find(([each]) => each === value)?.[1] ?? value,
  ) {
    const all = [["", key in FACETS ? `Any ${key}` : unset], ...choices];
    if (!all.some(([each]) => each === value)) all.push([value, value]);
    fill(
      select,
      all.map(([each, text]) => el("option", { value: each }, text.slice(0, 100))),
    );
    select.value = value;
    fill(label, value ? shownAs : unset);
    element.classList.toggle("active", Boolean(value));
    element.hidden = all.length === 1;
  }
  return { element, draw };
}

export function filterBar() {
  let typing = 0;
  const search = el("input", {
    type: "search",
    placeholder: "Search runs",
    "aria-label": "Search questions, answers, reasons and trace ids",
    oninput() {
      clearTimeout(typing);
      typing = setTimeout(
        () => search.isConnected && change({ q: search.value, offset: null }, true),
        TYPING_MS,
      );
    },
  });
  const menus = Object.fromEntries(
    Object.keys({ ...FACETS, ...MENUS }).map((key) => [key, menu(key)]),
  );
  const clear = button("Clear", clearFilters, { class: "button quiet" });
  const element = el(
    "div",
    { class: "filters", role: "search" },
    el("label", "search", icon("search"), search, el("kbd", {}, "/")),
    Object.keys(menus).map((key) => [key === "sort" && clear, menus[key].element]),
  );

  /** @param {URLSearchParams} params @param {KeptList["facets"]} facets */
  function draw(params, facets) {
    if (document.activeElement !== search) search.value = params.get("q") ?? "";
    for (const [key, name] of Object.entries(FACETS)) {
      const spell = key === "cause" || key === "flag" ? words : String;
      const value = params.get(key) ?? "";
      /** @type {Choices} */
      const choices = (facets[key] ?? [])
        .filter((each) => each.value)
        .map((each) => [each.value, `${spell(each.value)} (${count(each.count)})`]);
      menus[key].draw(name, choices, value, `${name}: ${spell(value)}`);
    }
    for (const [key, [unset, choices]] of Object.entries(MENUS))
      menus[key].draw(unset, choices, params.get(key) ?? "");
    clear.hidden = !FILTERS.some((key) => params.has(key));
  }
  return { element, search, draw };
}
