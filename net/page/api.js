// Calls to the engine, with the admin token.

const TOKEN_KEY = "tailwise.token";

export const isSignedIn = () => localStorage.getItem(TOKEN_KEY) !== null;

/** Takes a token, or a sign-in link that holds one. @param {string} text */
export function signIn(text) {
  localStorage.setItem(TOKEN_KEY, text.replace(/^.*#token=/, "").replace(/[^!-~]/g, ""));
}

/** Sends "signout" to the window, with the reason as its detail. */
export function signOut(reason = "") {
  localStorage.removeItem(TOKEN_KEY);
  dispatchEvent(new CustomEvent("signout", { detail: reason }));
}

/** @param {string} path @param {RequestInit} [init] */
async function call(path, init) {
  const headers = { Authorization: `Bearer ${localStorage.getItem(TOKEN_KEY)}` };
  const response = await fetch(path, { ...init, headers }).catch(() => {
    throw new Error("The engine does not answer. Is tailwise still running?");
  });
  if (response.ok) return response;
  if (response.status === 401) signOut("That token is not this engine’s.");
  const body = await response.json().catch(() => ({}));
  throw new Error(body.error ?? `The engine answered ${response.status}.`);
}

/** An id in a tool's arguments may have more digits than a double holds. @param {string} text */
function parse(text) {
  const { rawJSON } = JSON;
  if (!rawJSON || !/[:,[]-?\d{16}/.test(text)) return JSON.parse(text);
  /** @type {(key: string, value: unknown, context?: {source: string}) => unknown} */
  const keepDigits = (_key, value, context) =>
    typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER && context
      ? rawJSON(context.source)
      : value;
  return JSON.parse(text, keepDigits);
}

/** @param {string} path @returns {Promise<any>} */
export async function get(path) {
  return parse(await (await call(path)).text());
}

/** @param {string} path @param {object} body @returns {Promise<any>} */
export async function post(path, body) {
  return (await call(path, { method: "POST", body: JSON.stringify(body) })).json();
}

/** @param {string} path @param {string} fileName */
export async function download(path, fileName) {
  const href = URL.createObjectURL(await (await call(path)).blob());
  Object.assign(document.createElement("a"), { href, download: fileName }).click();
  URL.revokeObjectURL(href);
}
