// Line icons on a grid of 16.
import { svg } from "./dom.js";

const PATHS = {
  agent: "M3 5.5h10v7H3zM8 5.5v-3M6 8.5v1M10 8.5v1",
  alert: "M8 2.2 14.3 13.3H1.7zM8 6.5v3M8 11.4v.1",
  check: "m3 8.5 3.2 3.2L13 4.8",
  copy: "M5.5 5.5h8v8h-8zM10.5 3v-.5h-8v8H3",
  cross: "m4 4 8 8M12 4l-8 8",
  down: "m4 6 4 4 4-4",
  download: "M8 2.5v8M4.8 7.5 8 10.7l3.2-3.2M3 13.5h10",
  inbox: "M2 9l2-6h8l2 6v4H2zM2 9h3.5l1 1.7h3l1-1.7H14",
  keyboard: "M1.5 4h13v8h-13zM4.2 6.7h.1M6.7 6.7h.1M9.2 6.7h.1M11.7 6.7h.1M5.5 9.5h5",
  leave: "M6.5 2.5H3v11h3.5M6.5 8h7M11 5.3 13.7 8 11 10.7",
  left: "m10 4-4 4 4 4",
  lock: "M3.5 7h9v6.5h-9zM5.5 7V5a2.5 2.5 0 0 1 5 0v2",
  model: "M8 2l1.6 4.4L14 8l-4.4 1.6L8 14l-1.6-4.4L2 8l4.4-1.6z",
  replay: "M2.8 9a5.3 5.3 0 1 0 .9-4.1M3 2v3.3h3.3",
  right: "m6 4 4 4-4 4",
  search: "M7 11.5a4.5 4.5 0 1 0 0-9 4.5 4.5 0 0 0 0 9zM10.3 10.3l3.2 3.2",
  span: "M2.5 4.5h7M4.5 8h9M7 11.5h4",
  theme: "M13.5 9.5A5.8 5.8 0 0 1 6.5 2.5a5.8 5.8 0 1 0 7 7z",
  tool: "m3 4.5 3.5 3.5L3 11.5M8.5 11.5H13",
  up: "m4 10 4-4 4 4",
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name */
export function icon(name) {
  const attributes = { class: "icon", viewBox: "0 0 16 16", "aria-hidden": "true" };
  return svg("svg", attributes, svg("path", { d: PATHS[name] }));
}
