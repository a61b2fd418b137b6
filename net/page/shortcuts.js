// Single keys, and the dialog that lists them.
import { el } from "./dom.js";
import { iconButton } from "./widgets.js";

const SHORTCUTS = [
  ["j k", "Next or previous run"],
  ["Enter", "Open the run"],
  ["Esc", "Back to the list"],
  ["f", "Mark as failed, and move on"],
  ["g", "Mark as fine, and move on"],
  ["u", "Undo the last mark"],
  ["/", "Search"],
  ["r", "Look for new runs"],
  ["1 2 3", "Review, Marks, Overview"],
  ["?", "This list"],
];

export function showShortcuts() {
  const rows = SHORTCUTS.map(([keys, effect]) => [
    el("dt", {}, effect),
    el(
      "dd",
      {},
      keys.split(" ").map((key) => el("kbd", {}, key)),
    ),
  ]);
  const close = iconButton("cross", "Close", () => dialog.close());
  const dialog = el(
    "dialog",
    { class: "card", "aria-label": "Keyboard shortcuts", onclose: () => dialog.remove() },
    el("header", {}, el("h2", {}, "Keyboard shortcuts"), close),
    el("dl", "shortcuts", rows),
  );
  document.body.append(dialog);
  dialog.showModal();
}

/** @param {KeyboardEvent} event @param {Record<string, () => void>} actions */
export function pressKey(event, actions) {
  const target = /** @type {HTMLElement} */ (event.target);
  if (event.ctrlKey || event.metaKey || event.altKey || target.closest("dialog")) return;
  if (target.matches("input, select")) {
    // Leaving the field gives the single keys back.
    if (event.key === "Escape" || (event.key === "Enter" && target.matches("[type=search]"))) {
      event.preventDefault();
      target.blur();
    }
    return;
  }
  // A key that is held down may move, but must not mark runs that nobody has read.
  if (!Object.hasOwn(actions, event.key) || (event.repeat && !"jk".includes(event.key))) return;
  event.preventDefault();
  actions[event.key]();
}
