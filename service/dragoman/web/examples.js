// Each example looks at the maps to choose its opening view, so that it suits whichever model is served.

import { tokensOfWord } from "./maps.js";

export const EXAMPLES = [
  {
    label: "What does “it” mean?",
    text: "The animal didn't cross the street because it was too tired.",
    pickTarget: (targets) => targets.find((code) => code === "de") ?? targets[0],
    opening({ encoder_tokens: tokens, encoder_attention: layers }) {
      const [focus] = tokensOfWord(tokens, "it");
      const animal = tokensOfWord(tokens, "animal");
      const strength = (rows) => animal.reduce((sum, key) => sum + (rows[focus]?.[key] ?? 0), 0);
      const all = layers.flatMap((heads, layer) => heads.map((rows, head) => ({ layer, head, weight: strength(rows) })));
      const { layer, head } = all.reduce((best, each) => (each.weight > best.weight ? each : best));
      return { view: "lines", kind: "encoder", layer, heads: [head], focus: focus ?? null };
    },
  },
  {
    label: "I Love China",
    text: "I Love China",
    pickTarget: (targets) => targets.find((code) => code === "zh") ?? targets[0],
    opening({ alignment_heads: aligning }) {
      const headsOf = (layer) => aligning.filter(([its]) => its === layer).map(([, head]) => head);
      const layer = aligning.map(([its]) => its).reduce((a, b) => (headsOf(b).length >= headsOf(a).length ? b : a));
      return { view: "lines", kind: "cross", layer, heads: headsOf(layer) };
    },
  },
];
