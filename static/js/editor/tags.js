// What a span is called, over the text and in the list.

import { LOOKS, make } from "./page.js";

export function hueOf(technique) {
  const hue = LOOKS[technique]?.hue;
  return hue == null ? "--chroma: 0" : `--hue: ${hue}; --chroma: 1`;
}

export function tagsOf({ kind, techniques, proposed, unsure, comment }) {
  if (kind === "proposal") {
    return [{ name: `${LOOKS[techniques[0]]?.tag ?? "Propaganda"}?`, kind, technique: techniques[0] }];
  }
  const tags = techniques.map((technique) => ({ name: LOOKS[technique]?.tag ?? technique, kind, technique }));
  if (!tags.length) tags.push({ name: kind === "none" && proposed ? "Rejected" : (LOOKS[kind]?.tag ?? "To label"), kind });
  if (unsure || comment) tags.push({ name: unsure ? "Unsure" : "Note", kind: "noted" });
  return tags;
}

export function tagElement({ name, kind, technique }) {
  return make("span", { className: `tag ${kind}`, style: kind === "noted" ? "" : hueOf(technique) }, name);
}
