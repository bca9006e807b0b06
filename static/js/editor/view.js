// Draws the work: highlights, the list with its filter, the proposals' controls, and the buttons that depend on them.

import { Highlights, placed } from "./highlights.js";
import { $, $$, arrange, keyOf, LOOKS, make, same, selected, spanIn, text } from "./page.js";
import { tagElement, tagsOf } from "./tags.js";
import { isRejection, work } from "./work.js";

const QUOTE_LENGTH = 90;
const filters = () => ({
  "": ["All spans", (span) => !isRejection(span)],
  ...Object.fromEntries(Object.entries(LOOKS).map(([id, { name }]) => [id, [name, (span) => span.techniques.includes(id) || (span.kind === id && !isRejection(span))]])),
  open: ["To label", (span) => span.kind === "open"],
  noted: ["Unsure, or with a comment", (span) => span.unsure || span.comment],
  rejected: ["Rejected proposals", isRejection],
});
let FILTERS = filters();

export const highlights = new Highlights($("#highlights"), text);
let items = new Map(); // the list's, by span
let shown = [];

/** The spans that pass the threshold and the filter, and the selected one. */
export const shownSpans = () => shown;
export const isAboveThreshold = (span) => span.kind !== "proposal" || Math.round(100 * span.confidence) >= $("#threshold").valueAsNumber;
export const passes = (span) => isAboveThreshold(span) && FILTERS[$("#filter").value][1](span);
export const shownProposals = () => shown.filter((span) => span.kind === "proposal" && passes(span));

/** Replace what one kind of pointer shows over the text. */
export function point(name, elements) {
  const group = $(`#pointers > [data-name=${name}]`) ?? $("#pointers").appendChild(make("div"));
  group.dataset.name = name;
  const isSame = elements.length === group.children.length && elements.every((element, n) => element.isEqualNode(group.children[n]));
  if (!isSame) group.replaceChildren(...elements);
}

export function draw() {
  const current = selected();
  drawFilter();
  shown = work.spans.filter((span) => passes(span) || same(span, current));
  highlights.draw(shown);
  drawList();
  drawReview();
  drawActions();
  drawSelection();
}

function drawFilter() {
  FILTERS = filters(); // the codebook may have changed
  const [chosen, spans] = [$("#filter").value, work.spans.filter(isAboveThreshold)];
  const counted = Object.entries(FILTERS).map(([value, [name, test]]) => [value, name, spans.filter(test).length]);
  const options = counted.filter(([value, , count]) => count || !value || value === chosen).map(([value, name, count]) => new Option(value ? `${name} (${count})` : name, value, false, value === chosen));
  if (options.map((option) => option.text).join("") !== $("#filter").textContent) $("#filter").replaceChildren(...options);
  $("#filter").hidden = options.length < 2;
}

function listItem(span, tags) {
  const quote = text.quote({ start: span.start, end: Math.min(span.end, span.start + QUOTE_LENGTH) });
  const button = make("button", { tabIndex: -1 }, make("q", { lang: text.element.lang, dir: text.element.dir }, quote), ...tags.map(tagElement));
  if (span.kind === "proposal") button.append(make("small", {}, `Any propaganda: ${Math.min(Math.round(100 * span.confidence), 99)}%`));
  Object.assign(button.dataset, { span: "", start: span.start, end: span.end, kind: span.kind });
  return make("li", {}, button);
}

function drawList() {
  const before = items;
  items = new Map();
  for (const span of shown) {
    const [old, tags] = [before.get(keyOf(span)), tagsOf(span)];
    const look = `${tags.map((tag) => tag.name)} ${span.confidence}`;
    items.set(keyOf(span), old?.look === look ? old : { look, node: listItem(span, tags) });
  }
  arrange($("#spans ol"), [...items.values()].map((item) => item.node));
  const own = work.spans.filter((span) => span.kind !== "proposal" && !isRejection(span));
  const undecided = own.filter((span) => span.kind === "open").length;
  $("#spans [data-count]").textContent = own.length;
  Object.assign($("#spans [data-undecided]"), { hidden: !undecided, textContent: `${undecided} to label` });
  $("#spans [data-empty]").hidden = own.length + shown.length > 0;
}

function drawReview() {
  const { isScanned, isComing, whyNone } = work.stored.offer;
  const [left, visible] = [work.spans.filter((span) => span.kind === "proposal"), shownProposals()];
  const acceptable = visible.filter((span) => span.technique).length;
  $("#review").hidden = !work.editable || !(isScanned || isComing || whyNone);
  $("#review [data-count]").textContent = left.length ? `${visible.length} of ${left.length}` : "";
  $("#review [data-status]").textContent = isComing ? "The model is looking for spans…" : whyNone || (left.length ? "" : "None is left. The model misses spans, so read on.");
  $("#review [data-controls]").hidden = !left.length;
  $("#review [data-threshold]").textContent = `${$("#threshold").value}%`;
  $("#review [data-do=nextProposal]").disabled = !visible.length;
  Object.assign($("#review [data-do=acceptAll]"), { disabled: !acceptable, textContent: `Accept ${acceptable === visible.length ? "all " : ""}${acceptable}` });
}

export const hasPropaganda = () => work.spans.some((span) => ["label", "open"].includes(span.kind));

function drawActions() {
  if (!$("#submit")) return;
  $("#undo").disabled = !work.editable || !work.canUndo;
  $("#redo").disabled = !work.editable || !work.canRedo;
  Object.assign($("#submit"), { disabled: !work.editable, textContent: hasPropaganda() ? "Submit" : "Submit: no propaganda" });
  $("#submit").classList.toggle("primary", hasPropaganda());
}

const buttonOf = (span) => items.get(keyOf(span))?.node.firstChild;

function drawSelection() {
  const span = work.find(selected());
  highlights.single("selected", span);
  // The list is one stop for the Tab key.
  for (const button of $$("#spans [tabindex='0']")) Object.assign(button, { tabIndex: -1, ariaCurrent: null });
  const stop = buttonOf(span ?? shown[0]);
  if (stop) Object.assign(stop, { tabIndex: 0, ariaCurrent: span ? "true" : null });

  const edges = span && work.editable ? ["start", "end"].map((edge) => [edge, text.edgeBox(span, edge)]).filter(([, box]) => box) : [];
  const handles = edges.map(([edge, box]) => placed(`handle ${edge}`, highlights.onSheet(box)));
  const echoes = $$("[data-repeat]").flatMap(({ dataset }) => highlights.boxes(spanIn(dataset))).map((box) => placed("echo", box));
  point("handles", handles);
  point("echoes", echoes);
}

/** Bring a span into view in the text and in the list. */
export function reveal(span) {
  highlights.reveal(span);
  buttonOf(span)?.scrollIntoView({ block: "nearest" });
}

/** Draw the eye to a passage that need not be a span. */
export function flash(span) {
  highlights.reveal(span);
  point("found", []); // so that it lights up anew
  point("found", highlights.boxes(span).map((box) => placed("echo found", box)));
}

export function hover(span) {
  highlights.single("hovered", span);
  $("#spans .hovered")?.classList.remove("hovered");
  buttonOf(span)?.classList.add("hovered");
  text.element.classList.toggle("over-span", Boolean(span));
}
