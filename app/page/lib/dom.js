// Builds elements. Strings become text nodes, so a user's markup is never parsed.

const SVG = "http://www.w3.org/2000/svg";
const FOCUSABLE = "a[href], button, input, select, summary, [tabindex]";

/** `h("a.card", { href, onclick }, "text", child)`. Attributes may be left out, and so may a child that is false or null. */
export const h = (selector, ...rest) => build((tag) => document.createElement(tag || "div"), selector, rest);

export const svg = (selector, ...rest) => build((tag) => document.createElementNS(SVG, tag), selector, rest);

function build(create, selector, children) {
  const [tag, ...classes] = selector.split(".");
  const element = create(tag);
  if (classes.length) element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.entries(value).forEach((property) => element.style.setProperty(...property));
    else element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

const present = (children) => children.flat(Infinity).filter((child) => child != null && child !== false);

/** Replace an element's children. If the focus was among them, it goes to whatever takes that place. */
export function fill(element, ...children) {
  const place = [...element.querySelectorAll(FOCUSABLE)].indexOf(document.activeElement);
  element.replaceChildren(...present(children));
  if (place < 0) return;
  const focusable = [...element.querySelectorAll(FOCUSABLE)];
  (focusable[place] ?? focusable.at(-1))?.focus({ preventScroll: true });
}

/** Where the user can act: the dialog that opened last, or else the page. */
export const topmost = () => [...document.querySelectorAll("dialog[open]")].at(-1) ?? document.body;

/** Wrap async work so that only the latest call's result reaches `show`. */
export function latest(work, show) {
  let calls = 0;
  return async (...given) => {
    const call = ++calls;
    const result = await work(...given);
    if (call === calls) show(result);
  };
}
