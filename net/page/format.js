// Numbers, times and names as people read them.

const WHOLE = new Intl.NumberFormat("en");
const SHORT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const DIGITS = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

/** @param {number} value */
export const count = (value) => WHOLE.format(value);

/** @param {number} value */
export const short = (value) => SHORT.format(value);

/** @param {number} value @param {string} noun */
export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

/** @param {number} share from 0 to 1 */
export const percent = (share) => `${Number((100 * share).toFixed(share < 0.1 ? 1 : 0))}%`;

/** @param {number} usd */
export const dollars = (usd) => `$${usd < 1 ? DIGITS.format(usd) : usd.toFixed(2)}`;

/** @param {number} value */
export function bytes(value) {
  const power = Math.min(Math.floor(Math.log2(Math.max(value, 1)) / 10), 4);
  return `${DIGITS.format(value / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** @param {number} ms */
export function duration(ms) {
  if (ms < 999.5) return `${DIGITS.format(Number(ms.toFixed(2)))} ms`;
  const seconds = Math.round(ms / 1000);
  if (seconds < 60) return `${DIGITS.format(ms / 1000)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  return `${Math.floor(seconds / 3600)} h ${Math.floor((seconds % 3600) / 60)} min`;
}

/** @param {string} time */
export function ago(time) {
  const minutes = Math.floor((Date.now() - Date.parse(time)) / 60000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  return minutes < 1440
    ? `${Math.floor(minutes / 60)} h ago`
    : `${Math.floor(minutes / 1440)} d ago`;
}

/** `tool_error` as "tool error". @param {string} name */
export const words = (name) => name.replaceAll("_", " ");
