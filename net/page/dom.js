// Building elements. Every string becomes a text node here, and nowhere does text become markup.

// Control characters apart from tab and line feed, and whatever overrides the text's direction.
const UNSEEN = /[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu;
const CONTROL_PICTURES = 0x2400;

/** Shows the characters that would act instead of being read. @param {string} text */
function visible(text) {
  return text.replaceAll("\r\n", "\n").replace(UNSEEN, (character) => {
    const code = character.charCodeAt(0);
    if (code < 0x20) return String.fromCharCode(CONTROL_PICTURES + code);
    return `‹U+${code.toString(16).toUpperCase().padStart(4, "0")}›`;
  });
}

/** @param {Element} parent @param {Child[]} children */
export function append(parent, ...children) {
  for (const child of children) {
    if (Array.isArray(child)) child.forEach((each) => append(parent, each));
    else if (child) parent.append(typeof child === "string" ? visible(child) : child);
  }
}

/** @param {Element} parent @param {Child[]} children */
export function fill(parent, ...children) {
  parent.replaceChildren();
  append(parent, children);
}

/**
 * A function is a listener, and a name that starts with -- is a custom property of the style.
 * @template {HTMLElement | SVGElement} T
 * @param {T} element @param {Attributes} attributes @param {Child[]} children
 */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value === false || value === null || value === undefined) continue;
    else if (name.startsWith("--")) element.style.setProperty(name, String(value));
    else if (name === "title") element.setAttribute(name, visible(String(value).slice(0, 500)));
    else element.setAttribute(name, value === true ? "" : String(value));
  }
  append(element, children);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes | string} attributes or just the class
 * @param {Child[]} children
 */
export function el(tag, attributes = {}, ...children) {
  const all = typeof attributes === "string" ? { class: attributes || null } : attributes;
  return build(document.createElement(tag), all, children);
}

/** @param {string} tag @param {Attributes} attributes @param {Child[]} children */
export function svg(tag, attributes, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** One line of a trace's text, whose direction stays its own. @param {string} text */
export function line(text, className = "") {
  return el("bdi", `line ${className}`, text.slice(0, 300));
}
