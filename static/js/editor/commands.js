// What a person can do that the panel has no ready request for. Each runs in its turn in the queue.

import { findTechnique } from "../technique-finder.js";
import { act, get, isBusy, post, redraw } from "./flow.js";
import { say } from "./notices.js";
import { $, $$, announce, inTextOrder, keyOf, queryOf, same, selected, spanIn, text } from "./page.js";
import { draw, flash, hasPropaganda, isAboveThreshold, shownProposals, shownSpans } from "./view.js";
import { work } from "./work.js";

const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** The selected span, if it can be changed. A proposal becomes the person's own, still to be labelled. */
async function ownSpan() {
  if (!work.editable) return undefined;
  if (work.find(selected())?.kind === "proposal") await post(`action=mark&${queryOf(selected())}&proposed=1`);
  return work.find(selected());
}

export function mark(span) {
  if (!work.editable) return;
  if (isBusy()) {
    work.sketches.add(span);
    redraw();
  }
  act(() => {
    work.sketches.delete(span);
    return post(`action=mark&${queryOf(span)}`);
  });
}

export function move(span, to) {
  const proposed = work.find(span)?.kind === "proposal" ? "1" : "";
  return post(`action=move&${queryOf(span)}&to=${keyOf(to)}&proposed=${proposed}`);
}

/** Edges that another span has are stepped over. */
export function nudge(edge, direction, size) {
  const span = work.find(selected());
  if (!span || !work.editable) return undefined;
  for (let to = span, unit; (unit = text.beyond(to[edge], { size, edge, direction })); ) {
    to = { start: to.start, end: to.end, [edge]: unit[edge] };
    if (to.start >= to.end) break;
    if ((work.find(to)?.kind ?? "proposal") === "proposal") return move(span, to);
  }
  return announce("That edge can go no further.");
}

/** To the next of `spans` in a direction, from the selected span or else from the caret, and round again. */
export function step(spans, direction, caret = null) {
  const from = selected() ?? (caret === null ? null : { start: caret, end: Infinity });
  const ordered = direction > 0 ? spans : spans.toReversed();
  const next = ordered.find((span) => from && inTextOrder(span, from) * direction > 0) ?? ordered[0];
  return next ? get(queryOf(next)) : announce("There is none.");
}

export const stepSpans = (direction, caret) => step(shownSpans(), direction, caret);
export const stepProposals = (direction, caret) => step(shownProposals(), direction, caret);

/** The dialog opens at once, so that what is typed next is the comment and not keys for techniques.
 * A `passage` or a proposal becomes a span only with a comment. */
export function openComment(passage) {
  const [dialog, field] = [$("#comment"), $("#comment textarea")];
  let span, old, typed;
  field.value = field.defaultValue = dialog.returnValue = "";
  dialog.showModal();
  act(() => {
    span = work.editable && (passage ?? selected());
    old = work.own(span)?.comment ?? "";
    if (typed !== undefined) return (typed = old + typed); // it has been closed already
    if (!span) return dialog.close("discard");
    $("q", dialog).textContent = text.quote({ start: span.start, end: Math.min(span.end, span.start + 80) });
    const value = old + field.value;
    field.defaultValue = old;
    return (field.value = value);
  });
  // Escape saves too: only the button throws typing away.
  dialog.onclose = () => {
    const isKept = dialog.returnValue !== "discard";
    typed = field.value;
    act(() => {
      const comment = typed.trim();
      if (!span || !isKept || comment === old) return undefined;
      const [action, proposed] = [comment && (passage || !work.own(span)) ? "mark" : "comment", !passage && work.find(span)?.kind === "proposal" ? "1" : ""];
      return post(`${queryOf(span)}&${new URLSearchParams({ action, comment, proposed })}`);
    });
  };
}

$("#comment textarea").addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  $("#comment").close();
});

function confirmSubmission(title) {
  const left = work.spans.filter((span) => span.kind === "proposal" && isAboveThreshold(span)).length;
  const dialog = $("#submitting");
  $("h2", dialog).textContent = title;
  $("[data-missed]", dialog).hidden = !work.stored.offer.isScanned;
  $("[data-left]", dialog).textContent = left ? `${plural(left, "proposal")} that you have not dealt with will be left out.` : "";
  dialog.returnValue = "";
  dialog.onclose = () => dialog.returnValue === "yes" && act(() => post("action=submit"));
  dialog.showModal();
}

/** By name, for buttons with `data-do` and for keys. */
export const COMMANDS = {
  nextProposal: () => stepProposals(1),

  async acceptAll() {
    const ids = shownProposals().filter((span) => span.technique).map((span) => span.id);
    if (!ids.length || !work.editable) return;
    await post(`action=accept&proposals=${ids.join(",")}`);
    announce(`Accepted ${plural(ids.length, "proposal")}. Undo takes them all back.`);
  },

  async flag() {
    const span = await ownSpan();
    return span && post(`action=flag&${queryOf(span)}&unsure=${!span.unsure}`);
  },

  labelRepeats() {
    const places = $$("[data-repeat]:has(:checked)").map(({ dataset }) => keyOf(spanIn(dataset)));
    if ($(".panel[data-offline]") && selected()) return say("Labelling the repeats has to wait for the server.");
    return places.length && post(`action=repeat&${queryOf(selected())}&places=${places.join(",")}`);
  },

  /** They lie below the answers, so this goes there and back. */
  precedents() {
    const [found, answers] = [$(".precedents"), $(".step.focus")];
    if (!found) return announce("There are no similar spans.");
    const isThere = found.classList.toggle("visited");
    (isThere ? found : answers).scrollIntoView({ block: isThere ? "start" : "nearest" });
    return announce((isThere ? found : answers).innerText);
  },

  reveal: (button) => flash(spanIn(button.closest("[data-repeat]").dataset)),

  /** `button` is absent for the key, which could be pressed by mistake on an article not yet read. */
  async submit(button) {
    if (!work.editable) return undefined;
    const undecided = work.spans.filter((span) => span.kind === "open");
    if (undecided.length) {
      await get(queryOf(undecided[0]));
      return say(`${undecided.length === 1 ? "One span has" : `${undecided.length} spans have`} no technique yet. Label or delete before you submit.`);
    }
    if (!work.stored.offer.isScanned && (button || hasPropaganda())) return post("action=submit");
    return confirmSubmission(hasPropaganda() ? "Have you read the whole article?" : "Submit it as free of propaganda?");
  },

  findTechnique: () => findTechnique($$("#keys [data-technique]"), (id) => act(() => {
    const leadsThere = `[data-technique="${CSS.escape(id)}"]`;
    return press($(`#panel .focus ${leadsThere}`) ?? $(`#panel .direct ${leadsThere}`));
  })),

  showKeys: () => $("#keys").showModal(),

  async copyLink(link) {
    // A page served over plain HTTP to another machine has no clipboard.
    const isCopied = await navigator.clipboard?.writeText(link.href).then(() => true, () => false);
    say(isCopied ? "The link has been copied." : `The link is ${link.href}`);
  },
};

export function press(button) {
  if (!button || button.disabled) return undefined;
  const { dataset } = button;
  if (dataset.do) return COMMANDS[dataset.do](button);
  if ("post" in dataset) return post(dataset.post);
  return get("span" in dataset ? queryOf(spanIn(dataset)) : dataset.get);
}

/** Give a span what a button of another span's panel stands for: its technique, its exit, its answers or its flag. */
export function pressFor(span, button) {
  const own = work.own(span);
  if (!own || !same(selected(), span)) return undefined; // marking it was refused
  if (button.dataset.do) return press(button);
  const asked = new URLSearchParams(button.dataset.post ?? button.dataset.get);
  const fields = new URLSearchParams({ ...span, replaces: own.techniques.length === 1 ? own.techniques[0] : "" });
  if (asked.has("decision")) return post(`action=label&${fields}&direct=1&early=1&${new URLSearchParams({ decision: asked.get("decision") })}`);
  for (const answer of asked.getAll("given")) fields.append("given", answer);
  return get(`${fields}&walking=1&stepwise=1`);
}

$("#filter").addEventListener("input", draw);
$("#threshold").value = localStorage.getItem("threshold") ?? $("#threshold").value;
$("#threshold").addEventListener("input", ({ target }) => {
  localStorage.setItem("threshold", target.value);
  draw();
});
$("#show-list").addEventListener("click", ({ target }) => (target.ariaExpanded = target.ariaExpanded !== "true"));
