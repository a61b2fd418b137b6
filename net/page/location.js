// The URL's query holds all that the page shows: the tab, the filter, the page and the open run.

/** @typedef {Record<string, string | number | null>} Query */

export const currentParams = () => new URLSearchParams(location.search);

/** A link to `query`, laid over `base`. Empty values are left out. @param {Query} query */
export function href(query, base = new URLSearchParams()) {
  const params = new URLSearchParams(base);
  for (const [key, value] of Object.entries(query)) {
    if (value) params.set(key, String(value));
    else params.delete(key);
  }
  return params.size ? `?${params}` : "./";
}

/** Sends "navigate" to the window. @param {string} url */
export function go(url, replace = false) {
  history[replace ? "replaceState" : "pushState"](null, "", url);
  dispatchEvent(new Event("navigate"));
}

/** Changes part of the query. @param {Query} query */
export const change = (query, replace = false) => go(href(query, currentParams()), replace);

/** Follows a plain click on a link within the page, without a reload. @param {MouseEvent} event */
export function followLink(event) {
  const link = event.target instanceof Element && event.target.closest("a");
  if (!link || link.origin !== location.origin || link.pathname !== location.pathname) return;
  if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(link.href);
}
