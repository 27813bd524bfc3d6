// Starts the page, and keeps what both modes share: the languages and the examples.

import { call, useKey } from "./api.js";
import { byId, choice, html } from "./dom.js";
import { EXAMPLES } from "./examples.js";
import { openExample, showInside } from "./inside.js";
import { request, say } from "./notices.js";
import { onChange, state, update } from "./state.js";
import { shownTranslation, showTranslate } from "./translate.js";

let languages = [];
const targetsOf = (source) => languages.find(({ code }) => code === source)?.targets ?? [];
const pressTab = choice("tabs", (tab) => update({ tab }));
const forOtherPair = { translation: null, focus: null, step: 0 };

byId("source").onchange = ({ target }) => update({ source: target.value, ...forOtherPair });
byId("target").onchange = ({ target }) => update({ target: target.value, ...forOtherPair });
byId("swap").onclick = () => {
  const text = state.tab === "inside" ? byId("translation").value : shownTranslation();
  update({ source: state.target, target: state.source, text: text || state.text, ...forOtherPair });
};
byId("key-form").onsubmit = (event) => {
  event.preventDefault();
  useKey(byId("key").value);
  byId("key-form").hidden = true;
  byId("retry").click();
};

pressTab(state.tab);
request("languages", () => say("Connecting…"), start);

async function start(signal) {
  ({ languages } = await call("languages", undefined, signal));
  offer(byId("source"), languages.filter(({ targets }) => targets.length));
  for (const example of EXAMPLES) {
    const target = example.pickTarget(targetsOf("en"));
    const onclick = () => openExample(example, target);
    if (target) byId("examples").append(html("button", { onclick }, example.label));
  }
  byId("languages").hidden = false;
  onChange(show);
  update({});
}

function show() {
  // A link from another server may name a pair that this one lacks.
  const source = [state.source, "en", ...languages.map(({ code }) => code)].find((code) => targetsOf(code).length);
  const targets = targetsOf(source);
  const target = targets.includes(state.target) ? state.target : targets[0];
  if (source !== state.source || target !== state.target) return update({ source, target });
  offer(byId("target"), languages.filter(({ code }) => targets.includes(code)));
  byId("source").value = source;
  byId("target").value = target;
  byId("swap").disabled = !targetsOf(target).includes(source);
  pressTab(state.tab);
  for (const tab of ["translate", "inside"]) byId(tab).hidden = state.tab !== tab;
  if (state.tab === "inside") return showInside();
  byId("explorer").hidden = true;
  showTranslate();
}

function offer(select, offered) {
  const codes = offered.map(({ code }) => code).join();
  if (select.dataset.codes !== codes) select.replaceChildren(...offered.map(({ code, name }) => new Option(name, code)));
  select.dataset.codes = codes;
}
