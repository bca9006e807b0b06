// The keyboard. Keys that the panel's buttons name in `data-key` need no entry here.

import { keyName } from "../key-names.js";
import * as caret from "./caret.js";
import { COMMANDS, mark, nudge, openComment, press, stepProposals, stepSpans } from "./commands.js";
import { act, get, isBusy, justDecided, scopeFor } from "./flow.js";
import { afterRelease, endWait } from "./mouse.js";
import { say } from "./notices.js";
import { $, $$, queryOf, same, selected, text } from "./page.js";
import { work } from "./work.js";

const ARROWS = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -1, ArrowDown: 1 };
const EDGES = { g: ["start", -1], h: ["start", 1], j: ["end", -1], k: ["end", 1] };
const STEPS = { "[": [stepSpans, -1], "]": [stepSpans, 1], ",": [stepProposals, -1], ".": [stepProposals, 1] };
const NAMED = { q: "flag", t: "labelRepeats", v: "precedents", "Shift+Enter": "acceptAll", "Mod+Enter": "submit" };
const isLabelKey = (key) => $$("#keys [data-labels]").some(({ textContent }) => textContent === key);
const OURS = /^(.|Enter|Escape|Delete|Backspace|Shift\+Enter|Mod\+(z|y|Enter))$/;

/** Whether a control has the focus and needs this key. */
function isForControl({ target, key }) {
  if (target.closest("dialog, textarea, select, .menu[open], input:not([type=range], [type=checkbox])")) return true;
  if (key in ARROWS) return Boolean(target.closest("input, .scrolls"));
  return (key === "Enter" || key === " ") && Boolean(target.closest("a, button, summary, [type=checkbox]"));
}

let deferred = 0;

/** A caret that sets out from a span must wait for that span, and then so must the keys that follow. */
function inTurn(action, mustWait = false) {
  if (!mustWait && !deferred) return action();
  deferred++;
  return act(() => {
    deferred--;
    action();
  });
}

function onArrow(event) {
  const direction = ARROWS[event.key];
  if (event.target.closest("#spans li")) {
    event.target.closest("li")[direction > 0 ? "nextSibling" : "previousSibling"]?.firstChild.focus();
    return;
  }
  const isVertical = event.key === "ArrowUp" || event.key === "ArrowDown";
  const size = isVertical ? "sentence" : event.altKey || event.ctrlKey || event.metaKey ? "character" : "word";
  $("#reader").focus({ preventScroll: true });
  const isMirrored = !isVertical && text.isRightToLeft;
  inTurn(() => caret.move({ direction: isMirrored ? -direction : direction, size, selecting: event.shiftKey }, selected()), caret.position() === null && isBusy());
}

/** `seen` is the span that was selected when the key went down. */
function onKey(pressed, event, seen) {
  const key = pressed === "Shift+Enter" && caret.hasSelection() ? "Enter" : pressed; // Shift is still held from selecting
  if (key === "?") return COMMANDS.showKeys();
  if (key === "Escape" && caret.hasSelection()) return caret.hide();
  // Space and Enter mark a selection. A technique's key, a number or a comment go on to act on it.
  const marks = key === " " || (caret.hasSelection() && (isLabelKey(key) || /^([1-9mq/]|Enter)$/.test(key)));
  const span = marks && work.editable && caret.take();
  if (span && key === "m") return openComment(span);
  if (span) mark(span);
  if (marks && (!span || key === " " || key === "Enter")) return undefined;

  const isProposal = () => work.find(selected())?.kind === "proposal";
  const isUnseenProposal = () => isProposal() && !same(selected(), seen);
  // What was typed before the next proposal showed is meant for the one just decided.
  const actOnSeen = (action) => act(async () => {
    if (justDecided() && isUnseenProposal()) await get(queryOf(justDecided()));
    return action();
  });
  if (key === "m") return work.editable && (selected() || isBusy()) && openComment();
  if (key === "/") return work.editable && (selected() || isBusy()) && COMMANDS.findTechnique();
  if (key in EDGES) return actOnSeen(() => nudge(...EDGES[key], event.shiftKey ? "character" : "word"));
  if (key in NAMED) return ("qt".includes(key) ? actOnSeen : act)(() => COMMANDS[NAMED[key]]());
  if (key in STEPS) {
    const [[step, direction], from] = [STEPS[key], caret.position()];
    caret.hide();
    return act(() => step(direction, from));
  }
  const scope = scopeFor(key);
  return act(() => {
    if (key === "+" && justDecided()) return get(`${queryOf(justDecided())}&walking=1`);
    if ((isUnseenProposal() && key !== "Escape") || $("#submitting[open], #codebook-changed[open]")) return undefined;
    const button = $(`[data-key="${CSS.escape(key)}"]`, scope);
    if (key === "Enter" && !button && (isProposal() || $(".panel[data-offline] .step"))) return say("There is no suggestion to accept. Choose a technique yourself.");
    return press(button);
  });
}

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && event.target.closest("#list, .bar")) {
    for (const menu of $$(".menu[open]")) menu.open = false;
    $("#show-list").ariaExpanded = false;
    return $("#reader").focus({ preventScroll: true });
  }
  if (event.defaultPrevented || isForControl(event)) return undefined;
  const key = event.key in ARROWS ? event.key : keyName(event);
  if (!(key in ARROWS || OURS.test(key)) || (key === " " && caret.position() === null && !deferred)) return undefined;
  event.preventDefault();
  endWait();
  if (key in ARROWS) return onArrow(event);
  // A key held down must not accept one suggestion after another, nor run ahead of the server.
  if (event.repeat && (isBusy() || !(key in STEPS || key in EDGES))) return undefined;
  const seen = selected();
  return afterRelease(() => {
    endWait();
    inTurn(() => onKey(key, event, seen));
  });
});
