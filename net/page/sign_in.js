// What the page shows without a token.
import { signIn } from "./api.js";
import { el } from "./dom.js";
import { notice } from "./widgets.js";

/** @param {string} problem why the last token was refused @param {() => void} done */
export function signInForm(problem, done) {
  const label = "Sign-in link or admin token";
  const input = el("input", {
    type: "password",
    required: true,
    placeholder: label,
    "aria-label": label,
    autocomplete: "off",
  });
  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    signIn(input.value);
    done();
  }
  return notice(
    "lock",
    "Sign in to review runs",
    el(
      "p",
      {},
      "Run ",
      el("code", {}, "tailwise console"),
      " where the engine runs, and open the link that it prints. Or paste it here.",
    ),
    el("form", { class: "row", onsubmit }, input, el("button", "button primary", "Sign in")),
    problem && el("p", { class: "problem", role: "alert" }, problem),
  );
}
