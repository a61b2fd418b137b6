// Starts the page, and shows the view that the URL names.
import { isSignedIn, signIn, signOut } from "./api.js";
import { el, fill } from "./dom.js";
import { currentParams, followLink, go, href } from "./location.js";
import { marksView } from "./marks.js";
import { overviewView } from "./overview.js";
import { reviewView } from "./review.js";
import { pressKey, showShortcuts } from "./shortcuts.js";
import { signInForm } from "./sign_in.js";
import { topBar } from "./top_bar.js";
import { iconButton, toasts } from "./widgets.js";

const TICK_MS = 5000;
const VIEWS = [
  { id: "", name: "Review", open: reviewView },
  { id: "marks", name: "Marks", open: marksView },
  { id: "overview", name: "Overview", open: overviewView },
];
const KEYS = {
  "?": showShortcuts,
  ...Object.fromEntries(VIEWS.map(({ id }, i) => [i + 1, () => go(href({ view: id }))])),
};

/** @type {{id: string, view: View} | null} */
let shown = null;

/** A fragment never reaches a server or its log. It leaves the address bar and history at once. */
function takeTokenFromLink() {
  if (!location.hash.startsWith("#token=")) return;
  signIn(location.hash);
  shown = null;
  history.replaceState(null, "", location.pathname + location.search);
}

function showSignIn(problem = "") {
  shown = null;
  document.title = "Sign in · tailwise";
  fill(document.body, topBar(""), el("main", "page", signInForm(problem, route)));
}

function route() {
  takeTokenFromLink();
  if (!isSignedIn()) return showSignIn();
  const params = currentParams();
  const { id, name, open } = VIEWS.find((each) => each.id === params.get("view")) ?? VIEWS[0];
  if (shown?.id !== id) {
    shown = { id, view: open() };
    document.title = `${name} · tailwise`;
    fill(toasts);
    const help = iconButton("keyboard", "Keyboard shortcuts (?)", showShortcuts);
    const leave = iconButton("leave", "Sign out", () => signOut());
    fill(document.body, topBar(name, help, leave), shown.view.element, toasts);
  }
  shown.view.update(params);
}

addEventListener("navigate", route);
addEventListener("popstate", route);
addEventListener("signout", (event) => showSignIn(/** @type {CustomEvent} */ (event).detail));
addEventListener("click", followLink);
addEventListener("keydown", (event) => pressKey(event, { ...KEYS, ...shown?.view.keys }));
setInterval(() => document.hidden || shown?.view.tick?.(), TICK_MS);
route();
