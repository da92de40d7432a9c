// The only way in which the console makes elements. A string always becomes revealed text, never markup.

import { revealed } from "./text.js";

/** `el("a.quiet", {href, onclick}, ...children)`. Attributes and children that are null or false are left out. */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  const nodes = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) {
    if (child != null && child !== false) nodes.append(child instanceof Node ? child : revealed(String(child)));
  }
  element.replaceChildren(nodes);
  return element;
}

export function button(label, onclick, style = "plain") {
  return el(`button.${style}`, { type: "button", onclick }, label);
}
