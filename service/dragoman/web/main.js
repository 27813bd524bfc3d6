// Starts the page, and manages what its tabs share: the languages and the examples.

import { call, useKey } from "./api.js";
import { byId, choice, html } from "./dom.js";
import { EXAMPLES } from "./examples.js";
import { showFile } from "./files.js";
import { openExample, showInside } from "./inside.js";
import { request, say, settled } from "./notices.js";
import { onChange, remember, state, update } from "./state.js";
import { shownTranslation, showTranslate } from "./translate.js";

let languages = [];
let sources = []; // the languages that have a target, and "auto"
let standIn = null; // the pair that is shown because the URL's pair is not served
const pivotedFrom = (source) => sources.find(({ code }) => code === source)?.pivoted ?? [];
const targetsOf = (source) =>
  (sources.find(({ code }) => code === source)?.targets ?? []).filter(
    (target) => state.tab !== "inside" || !pivotedFrom(source).includes(target), // attention needs a single model
  );
const pressTab = choice("tabs", (tab) => update({ tab }));
const forOtherPair = { translation: null, focus: null, step: 0 };

byId("source").onchange = ({ target: { value: source } }) =>
  update({ source, target: targetsOf(source).includes(state.target) ? state.target : "", ...forOtherPair });
byId("target").onchange = ({ target }) => update({ target: target.value, ...forOtherPair });
byId("swap").onclick = async () => {
  await settled();
  remember();
  const text = state.tab === "inside" ? byId("translation").value : state.tab === "file" ? "" : shownTranslation();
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
  const everyTarget = [...new Set(languages.flatMap(({ targets }) => targets))].sort();
  sources = [...languages.filter(({ targets }) => targets.length), { code: "auto", name: "Detect", targets: everyTarget }];
  offer(byId("source"), sources);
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
  const [from, to] = [state.source, state.target].map(servedCode);
  const source = [from, "en", ...languages.map(({ code }) => code)].find((code) => targetsOf(code).length);
  const targets = targetsOf(source);
  const target = targets.includes(to) ? to : targets[0];
  // A link from another server may name a pair that this one lacks.
  if ((from && from !== source) || (to && to !== target)) {
    standIn = `${source} to ${target}`;
    const asked = `${from || source} to ${to || target}`;
    const why = pivotedFrom(from).includes(to) ? `It takes two models to translate ${asked}` : `This server does not translate ${asked}`;
    byId("unserved").textContent = `${why}. Showing ${standIn}.`;
    return update({ source, target, translation: null });
  }
  if (source !== state.source || target !== state.target) return update({ source, target });
  if (standIn !== `${source} to ${target}`) standIn = null;
  byId("unserved").hidden = standIn === null;
  offer(byId("target"), languages.filter(({ code }) => targets.includes(code)));
  byId("source").value = source;
  byId("target").value = target;
  byId("swap").disabled = !targetsOf(target).includes(source);
  pressTab(state.tab);
  for (const tab of ["translate", "file", "inside"]) byId(tab).hidden = state.tab !== tab;
  if (state.tab === "inside") return showInside();
  byId("explorer").hidden = true;
  if (state.tab === "file") showFile();
  else showTranslate();
}

/** Returns the served code of the same language and script, or else `code`. So `FR` and `zh-CN` work as in the API. */
function servedCode(code) {
  const inFull = (tag) => {
    try {
      const { language, script } = new Intl.Locale(tag.replaceAll("_", "-")).maximize();
      return `${language}-${script}`;
    } catch {
      return tag;
    }
  };
  const served = languages.map((language) => language.code);
  return served.includes(code) ? code : (served.find((each) => inFull(each) === inFull(code)) ?? code);
}

function offer(select, offered) {
  const codes = offered.map(({ code }) => code).join();
  if (select.dataset.codes !== codes) select.replaceChildren(...offered.map(({ code, name }) => new Option(name, code)));
  select.dataset.codes = codes;
}
