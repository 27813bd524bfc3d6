// The state that decides everything the page shows. It lives in the URL's fragment, which no server sees or logs.

const DEFAULTS = {
  tab: "translate",
  source: "",
  target: "",
  text: "",
  translation: null, // the user's own translation, if there is one
  view: "lines",
  kind: "encoder",
  layer: 0,
  heads: null, // null means all heads
  focus: null,
  step: 0,
};
const CHOICES = {
  tab: ["translate", "file", "inside"],
  view: ["lines", "heat", "overview", "steps", "positions"],
  kind: ["encoder", "decoder", "cross"],
};
const URL_DELAY = 150; // Safari throws if the URL is replaced too often

export const state = fromUrl(location.href);
const listeners = [];
let urlTimer = null;

export function onChange(listener) {
  listeners.push(listener);
}

export function update(changes) {
  Object.assign(state, changes);
  if (urlTimer === null) writeUrl();
  for (const listener of listeners) listener();
}

/** Adds a history entry. Call it before replacing the user's text, so that Back restores it. */
export function remember() {
  history.replaceState(null, "", fragment());
  history.pushState(null, "", fragment());
}

export function reset(changes) {
  remember();
  update({ ...DEFAULTS, ...changes });
}

// The event's own URL is read, since `writeUrl` may have put the old one back before the event comes.
addEventListener("hashchange", ({ newURL }) => update(fromUrl(newURL)));

function fragment() {
  return `#${new URLSearchParams(Object.entries(state).filter(([name, value]) => value !== DEFAULTS[name]))}`;
}

function writeUrl() {
  urlTimer = fragment() === (location.hash || "#") ? null : setTimeout(writeUrl, URL_DELAY);
  if (urlTimer !== null) history.replaceState(null, "", fragment());
}

function fromUrl(url) {
  const found = { ...DEFAULTS };
  const isIndex = (value) => /^\d{1,4}$/.test(value);
  for (const [name, value] of new URLSearchParams(new URL(url).hash.slice(1))) {
    if (!Object.hasOwn(DEFAULTS, name)) continue;
    if (name === "heads") found.heads = value.split(",").filter(isIndex).map(Number);
    else if (["layer", "focus", "step"].includes(name)) found[name] = isIndex(value) ? Number(value) : DEFAULTS[name];
    else if (name === "text") found.text = value.replace(/\r\n?/g, "\n"); // as a text area does
    else if (CHOICES[name]?.includes(value) ?? true) found[name] = value;
  }
  return found;
}
