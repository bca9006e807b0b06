// The panel for when the server is away: the plain tree, whose buttons make the same requests as the server's.

import { $, $$, LOOKS, queryOf, spanIn, text } from "./page.js";
import { hueOf, tagElement, tagsOf } from "./tags.js";
import { isDecided, work } from "./work.js";

const remove = (panel, selector) => $$(selector, panel).forEach((element) => element.remove());

export function offlinePanel(query) {
  const panel = $("#offline-panel").content.firstElementChild.cloneNode(true);
  const asked = new URLSearchParams(query);
  const span = work.find(spanIn(Object.fromEntries(asked)));
  if (span) {
    Object.assign(panel.dataset, { start: span.start, end: span.end, query });
    Object.assign($("header q", panel), { lang: text.element.lang, dir: text.element.dir });
    $("header q", panel).textContent = text.quote({ start: span.start, end: Math.min(span.end, span.start + 240) });
    $("[data-close]", panel).dataset.get = "";
  }
  if (span && work.editable) wire(panel, span, asked);
  else remove(panel, `.scrolls > :not(.model-state), footer, ${span ? "[data-post]" : "header"}`);
  return panel;
}

function wire(panel, span, asked) {
  const isWalking = !isDecided(span) || asked.has("walking");
  const isProposal = span.kind === "proposal";
  const given = isWalking ? asked.getAll("given") : [];
  const replaces = isWalking ? (asked.get("replaces") ?? "") : span.techniques.length === 1 ? span.techniques[0] : "";
  const request = (answers, fields) => `${queryOf(span)}&${new URLSearchParams([...Object.entries({ replaces, ...fields }), ...answers.map((answer) => ["given", answer])])}`;
  const walk = (answers) => request(answers, { walking: 1, stepwise: 1 });
  const label = (decision, answers, fields) => request(answers, { action: "label", decision, early: 1, ...(isProposal && { proposed: 1 }), ...fields });

  const questions = new Set($$("[data-question]", panel).map((step) => step.dataset.question));
  const focus = isWalking && (given.at(-1) ?? [...questions][0]);
  remove(panel, `[data-question]:not([data-question="${CSS.escape(focus)}"])`);
  for (const { dataset } of $$("[data-answer]", panel)) {
    if (questions.has(dataset.answer)) dataset.get = walk([...given, dataset.answer]);
    else dataset.post = label(dataset.answer, [...given, dataset.answer]);
  }
  for (const { dataset } of $$("[data-decision]", panel)) dataset.post = label(dataset.decision, given, "direct" in dataset && { direct: 1 });
  $("[data-key=Delete]", panel).dataset.post = isProposal ? label("none", []) : `action=delete&${queryOf(span)}`;
  $("[data-key='+']", panel).dataset.get = `${queryOf(span)}&walking=1`;
  $("[data-back]", panel).dataset.get = walk(given.slice(0, -1));
  $("[data-back]", panel).disabled = !given.length;
  $("[data-tags]", panel).append(...tagsOf(span).map(tagElement));
  $("[data-do=flag]", panel).ariaPressed = Boolean(span.unsure);
  if (span.technique && !given.length) {
    Object.assign($(".suggestion button", panel), { style: hueOf(span.technique) }).dataset.post = `action=accept&proposals=${span.id}&${queryOf(span)}`;
    $(".suggestion .name", panel).textContent = LOOKS[span.technique].name;
  } else remove(panel, ".suggestion");
  if (isWalking) remove(panel, "[data-decided]");
  if (isProposal) remove(panel, "[data-marked]");
}
