// The status line, warnings, and the one request that the page is waiting for.

import { ApiError } from "./api.js";
import { byId, html } from "./dom.js";

const TYPING_PAUSE = 200;
const ADVICE = {
  starting: "The models are still loading. The page goes on when they are ready.",
  unauthorized: "Enter a valid key to go on.",
  attention_too_large: "This text has too many maps to show at once. Try a single sentence.",
};
let current = { name: null, abort: new AbortController(), timer: null };

export function say(message, { isError = false } = {}) {
  byId("status").textContent = message;
  byId("status").classList.toggle("error", isError);
  byId("retry").hidden = !isError;
}

export function warn(warnings, text = "") {
  const characters = [...text];
  const items = warnings.map(({ message, source }) => {
    const part = characters.slice(...(source ?? [0, 0]));
    const quoted = part.slice(0, 40).join("") + (part.length > 40 ? "…" : "");
    return html("li", {}, quoted ? [html("q", { dir: "auto" }, quoted), " "] : [], message);
  });
  byId("warnings").replaceChildren(...items);
}

/** Cancels the work before, unless it has the same `name`. `work` gets an abort signal, once the typing pauses. */
export function request(name, onStart, work, onFailure = () => {}) {
  if (name === current.name) return;
  current.abort.abort();
  clearTimeout(current.timer);
  const mine = (current = { name, abort: new AbortController() });
  const attempt = async () => {
    try {
      await work(mine.abort.signal);
    } catch (error) {
      if (mine !== current) return;
      onFailure();
      explain(error);
      if (error.code === "starting") mine.timer = setTimeout(attempt, 1000);
    }
  };
  byId("retry").onclick = () => {
    onStart();
    attempt();
  };
  warn([]);
  onStart();
  mine.timer = setTimeout(attempt, document.activeElement.matches("textarea, input") ? TYPING_PAUSE : 0);
}

function explain(error) {
  const message = error instanceof ApiError ? error.message : `The server cannot be reached (${error.message}).`;
  say(ADVICE[error.code] ?? message, { isError: error.code !== "starting" });
  if (error.code === "unauthorized") {
    byId("key-form").hidden = false;
    byId("key").focus();
  }
}
