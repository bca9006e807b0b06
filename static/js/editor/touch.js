// Marking with a finger: tap a passage's first and last word, or press a word and slide. A tap on a span opens it.

import { mark } from "./commands.js";
import { isCopying } from "./copying.js";
import { placed } from "./highlights.js";
import { $, text } from "./page.js";
import { highlights, point } from "./view.js";
import { work } from "./work.js";

/** @typedef {{ start: number, end: number }} Span */

const LONG_PRESS = 450; // ms
const SLIP = 10; // pixels that a finger may move and still be pressing
const REACH = 24; // pixels beside a word that still count as on it

/** @type {Span | null} The word that a passage begins with. */
let first = null;
/** @type {{ from: Touch, timer: number, passage: Span | null } | null} Its passage is null until the press is long. */
let press = null;

/** @param {Touch} touch @returns {Span | null} */
function wordAt({ clientX, clientY }) {
  // Safari finds no place in text that cannot be selected.
  const wasPressed = text.element.classList.replace("pressed", "measured");
  const offset = text.offsetAt(clientX, clientY);
  if (wasPressed) text.element.classList.replace("measured", "pressed");
  if (offset === null) return null;
  /** @param {DOMRect} box */
  const away = (box) => Math.hypot(Math.max(box.left - clientX, clientX - box.right, 0), Math.max(box.top - clientY, clientY - box.bottom, 0));
  /** @type {(Span | null)[]} */
  const words = [text.beyond(offset + 1, { size: "word", edge: "start", direction: -1 }), text.beyond(offset, { size: "word", edge: "end", direction: 1 }), text.beyond(offset, { size: "word", edge: "start", direction: -1 })];
  const near = words.flatMap((word) => (word ? [{ word, distance: Math.min(...text.rectangles(word).map(away)) }] : []));
  return near.filter(({ distance }) => distance <= REACH).toSorted((a, b) => a.distance - b.distance)[0]?.word ?? null;
}

/** @param {Span} one @param {Span} other */
const joined = (one, other) => ({ start: Math.min(one.start, other.start), end: Math.max(one.end, other.end) });

/** @param {Span | null} passage */
function outline(passage) {
  point("touched", passage ? highlights.boxes(passage).map((/** @type {object} */ box) => placed("moving", box)) : []);
}

/** @param {Span | null} word */
function begin(word) {
  first = word;
  outline(word);
  $("#tap-last").hidden = !word;
}

/** @param {Span} passage */
function finish(passage) {
  begin(null);
  mark(text.snap(passage, { byCharacter: false }) ?? passage);
}

function release() {
  clearTimeout(press?.timer);
  press = null;
  text.element.classList.remove("pressed");
}

function cancel() {
  release();
  begin(null);
}

/** @param {TouchEvent} event */
function onStart({ touches }) {
  release();
  if (touches.length > 1 || !work.stored.editable || isCopying()) return;
  text.element.classList.add("pressed"); // or the system would select a word too
  const timer = setTimeout(() => {
    const word = press && wordAt(press.from);
    if (!press || !word) return;
    first ??= word;
    outline((press.passage = joined(first, word)));
  }, LONG_PRESS);
  press = { from: touches[0], timer, passage: null };
}

/** @param {TouchEvent} event */
function onMove(event) {
  const [touch] = event.touches;
  if (press?.passage && first) {
    if (event.cancelable) event.preventDefault(); // the page stays where it is
    const word = wordAt(touch);
    if (word) outline((press.passage = joined(first, word)));
  } else if (press && Math.hypot(touch.clientX - press.from.clientX, touch.clientY - press.from.clientY) > SLIP) release();
}

/** @param {TouchEvent} event */
function onEnd(event) {
  const ended = press;
  release();
  if (!ended || !event.cancelable) return; // it only stopped the scrolling
  const word = ended.passage ? null : wordAt(ended.from);
  // What is left alone here reaches the mouse's handlers as a click.
  if (!ended.passage && !first && (!word || highlights.at(ended.from))) return;
  event.preventDefault();
  if (ended.passage) finish(ended.passage);
  else if (first && word) finish(joined(first, word));
  else begin(word);
}

text.element.addEventListener("touchstart", onStart, { passive: true });
text.element.addEventListener("touchmove", onMove, { passive: false });
text.element.addEventListener("touchend", onEnd);
text.element.addEventListener("touchcancel", cancel);
for (const type of ["contextmenu", "selectstart"]) text.element.addEventListener(type, (/** @type {Event} */ event) => press && event.preventDefault());
// Whatever else is pressed ends it: Cancel, a span's tag, the panel.
document.addEventListener("click", cancel);
new ResizeObserver(() => outline(first)).observe($("#sheet"));
