// The Files tab: uploads a dropped or chosen document, shows progress and warnings, and offers the translation.

import { sendFile } from "./api.js";
import { byId, html } from "./dom.js";
import { request, say, warn } from "./notices.js";
import { state, update } from "./state.js";

const [zone, picker, progress, link] = ["drop", "picker", "file-progress", "download"].map(byId);
let chosen = null;
let choices = 0; // counts choices, so that choosing the same file again translates it again

const hasFiles = ({ dataTransfer }) => dataTransfer.types.includes("Files");

picker.onchange = () => {
  choose(picker.files[0]);
  picker.value = "";
};
addEventListener("dragover", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  zone.classList.add("over");
});
addEventListener("dragleave", () => zone.classList.remove("over"));
addEventListener("drop", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault(); // or the browser would leave the page to show the file
  zone.classList.remove("over");
  const { files } = event.dataTransfer;
  if (files.length === 1) choose(files[0]);
  else say("Drop one file at a time.", { isError: true });
});
byId("file-cancel").onclick = () => choose(null);

function choose(file) {
  [chosen, choices] = [file ?? null, choices + 1];
  update({ tab: "file" });
}

export function showFile() {
  const { source, target } = state;
  const work = (signal) => chosen && translate(chosen, { source, target }, signal);
  request(JSON.stringify({ choices, source, target }), begin, work, () => (byId("file-work").hidden = true));
}

function begin() {
  URL.revokeObjectURL(link.href);
  link.hidden = true;
  byId("file-work").hidden = !chosen;
  byId("file-name").textContent = chosen?.name ?? "";
  progress.removeAttribute("value");
  say(chosen ? "Sending…" : "The file is translated on this server, and is not kept.");
}

async function translate(file, fields, signal) {
  const reply = await sendFile(file, fields, signal, ({ done, total }) => {
    Object.assign(progress, { max: total || 1, value: done });
    if (byId("status").textContent !== "Translating…") say("Translating…");
  });
  const bytes = Uint8Array.from(atob(reply.content_base64), (character) => character.charCodeAt(0));
  // Not the file's real type: an HTML file opened from this link would run with this page's origin.
  link.href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
  link.download = reply.filename;
  link.replaceChildren("Save ", html("bdi", {}, reply.filename));
  [link.hidden, byId("file-work").hidden] = [false, true];
  link.focus();
  warn(reply.warnings);
  const detected = fields.source === "auto" ? ` Detected language: ${reply.source}.` : "";
  const count = reply.warnings.length;
  say(`Done.${detected}${count ? ` See the warning${count > 1 ? "s" : ""} below.` : ""}`);
}
