// The status line, warnings, and the one request that the page is waiting for.

import { ApiError } from "./api.js";
import { byId, excerpt, html } from "./dom.js";

const TYPING_PAUSE = 200;
const ADVICE = {
  starting: "The models are still loading. The page will continue when they are ready.",
  unauthorized: "Enter a valid API key to continue.",
  attention_too_large: "This text has too many attention weights to show. Try a single sentence.",
};
let current = { name: null, abort: new AbortController(), timer: null };
let [isPending, waiting] = [false, []];

export function say(message, { isError = false, canRetry = false } = {}) {
  byId("status").textContent = message;
  byId("status").classList.toggle("error", isError);
  byId("retry").hidden = !canRetry;
}

export function warn(warnings, text = "") {
  const characters = [...text];
  const items = warnings.map(({ message, source, location, excerpt: words }) => {
    const quoted = excerpt(words ?? characters.slice(...(source ?? [0, 0])), 40);
    return html("li", {}, location ? `In ${location}: ` : [], quoted ? [html("q", { dir: "auto" }, quoted), " "] : [], message);
  });
  byId("warnings").replaceChildren(...items);
}

/** Runs `work` with an abort signal once typing pauses, and cancels the previous request. A repeated `name` is ignored. */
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
    if (mine !== current) return;
    isPending = false;
    for (const resume of waiting.splice(0)) resume();
  };
  byId("retry").onclick = () => {
    byId("status").focus(); // the button is about to be hidden
    isPending = true;
    onStart();
    attempt();
  };
  isPending = true;
  warn([]);
  onStart();
  mine.timer = setTimeout(attempt, document.activeElement.matches("textarea, input") ? TYPING_PAUSE : 0);
}

/** Waits until the page shows the result of its latest request, or why there is none. */
export async function settled() {
  while (isPending) await new Promise((resume) => waiting.push(resume));
}

function explain(error) {
  const message = error instanceof ApiError ? error.message : `The server cannot be reached (${error.message}).`;
  const isError = error.code !== "starting";
  say(ADVICE[error.code] ?? message, { isError, canRetry: isError && !error.isAboutTheInput });
  if (error.code === "unauthorized") {
    byId("key-form").hidden = false;
    byId("key").focus();
  }
}
