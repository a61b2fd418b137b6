// The bar above every view, with the switch between light and dark.
import { el } from "./dom.js";
import { iconButton } from "./widgets.js";

const THEME_KEY = "tailwise.theme";
const root = document.documentElement;
root.dataset.theme = localStorage.getItem(THEME_KEY) ?? "";

/** Switching back to the system's theme follows the system again. */
function switchTheme() {
  const other = matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark";
  root.dataset.theme = root.dataset.theme === other ? "" : other;
  localStorage.setItem(THEME_KEY, root.dataset.theme);
}

/** @param {string} current the tab's name @param {Child[]} tools */
export function topBar(current, ...tools) {
  const tabs = { Review: "./", Marks: "./?view=marks", Overview: "./?view=overview", API: "docs" };
  const links = Object.entries(tabs).map(([name, href]) =>
    el("a", { href, "aria-current": name === current && "page" }, name),
  );
  const logo = el("img", { src: "page/icon.svg", alt: "" });
  return el(
    "header",
    "top-bar",
    el(
      "a",
      { class: "brand", href: "./", "aria-label": "tailwise" },
      logo,
      el("span", {}, "tailwise"),
    ),
    el("nav", { "aria-label": "Views" }, links),
    iconButton("theme", "Switch between light and dark", switchTheme),
    tools,
  );
}
