// Calls to the server's public API. Paths are relative, so that the page works behind a path prefix.

const KEY = "dragoman-key";

export class ApiError extends Error {
  constructor({ code, message }, status) {
    super(message);
    this.code = code;
    this.isAboutTheInput = [400, 413, 415, 422].includes(status);
  }
}

export function useKey(key) {
  // A header holds bytes, and the server expects the key's UTF-8 bytes.
  sessionStorage.setItem(KEY, String.fromCharCode(...new TextEncoder().encode(key.trim())));
}

export async function call(path, fields, signal) {
  return (await send(path, fields, signal)).json();
}

/** Calls `onDelta` with each sentence as it is final, and returns the whole reply. */
export async function stream(fields, signal, onDelta) {
  return follow(await send("translate", { ...fields, stream: true }, signal), { delta: ({ text }) => onDelta(text) });
}

/** Calls `onProgress` as the work goes on, and returns the translated file. */
export async function sendFile(file, fields, signal, onProgress) {
  const form = new FormData();
  for (const [name, value] of Object.entries({ ...fields, file })) form.append(name, value);
  return follow(await send("translate/file", form, signal), { progress: onProgress });
}

async function follow(response, handlers) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unread = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    unread += chunk.value;
    if (!chunk.value.includes("\n")) continue; // a file arrives as one long line, so wait for its end
    const events = unread.split("\n\n");
    unread = events.pop();
    for (const event of events) {
      const [, name, data] = event.match(/^event: (\w+)\ndata: (.*)$/s) ?? [];
      handlers[name]?.(JSON.parse(data));
      if (name === "error") throw new ApiError(JSON.parse(data).error);
      if (name === "done") return JSON.parse(data);
    }
  }
  throw new ApiError({ code: "connection_failed", message: "The connection closed before the translation finished." });
}

async function send(path, fields, signal) {
  const key = sessionStorage.getItem(KEY);
  const isForm = fields instanceof FormData;
  const headers = {
    ...(key && { Authorization: `Bearer ${key}` }),
    ...(isForm ? { Accept: "text/event-stream" } : { "Content-Type": "application/json" }),
  };
  const body = isForm ? fields : JSON.stringify(fields);
  const response = await fetch(path, { signal, headers, method: fields ? "POST" : "GET", body });
  if (response.ok) return response;
  const reply = await response.json().catch(() => null);
  const unexpected = { code: "unexpected_reply", message: `The server answered with HTTP status ${response.status}.` };
  throw new ApiError(reply?.error ?? unexpected, response.status);
}
