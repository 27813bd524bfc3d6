// Helpers that build elements. Text always becomes text nodes, never markup.

export const byId = (id) => document.getElementById(id);

export const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Sets an input's value only if it differs, since setting it again would move the caret. */
export function setValue(input, value) {
  if (input.value !== value) input.value = value;
}

/** Wires up a group of buttons, of which one is pressed. Returns a function that sets the pressed one. */
export function choice(id, onPick) {
  const buttons = [...byId(id).children];
  for (const button of buttons) button.onclick = () => onPick(button.value);
  return (value) => buttons.forEach((button) => button.setAttribute("aria-pressed", button.value === value));
}

export function excerpt(text, most) {
  const characters = [...text];
  return characters.slice(0, most).join("") + (characters.length > most ? "…" : "");
}

/** Replaces invisible characters, and those that XML forbids, with their escapes. */
export const printable = (text) =>
  text.replace(/[\p{Cc}\p{Cf}\p{Cs}\ufffe\uffff]/gu, (each) => `\\u${each.codePointAt(0).toString(16).padStart(4, "0")}`);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  for (const child of children.flat()) element.append(child);
  return element;
}
