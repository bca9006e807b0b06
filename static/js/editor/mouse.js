// The mouse: selecting, clicking, and dragging the selected span's handles.

import * as caret from "./caret.js";
import { mark, move, openComment, press, pressFor } from "./commands.js";
import { isCopying } from "./copying.js";
import { act, get } from "./flow.js";
import { placed } from "./highlights.js";
import { $, queryOf, same, selected, spanIn, text } from "./page.js";
import { highlights, hover, point } from "./view.js";
import { work } from "./work.js";

const TRIPLE_CLICK_WAIT = 250; // ms
const DECIDING = "#panel :is(.answers, .direct > div, .suggestion) button, #panel footer [data-post], [data-do=flag], [data-do=comment]";
let pendingWord;
let isSelecting = false;
const held = [];

/** A key pressed a moment before the button is let go is meant for the new span. */
export const afterRelease = (action) => (isSelecting ? held.push(action) : action());

const snapping = (event) => ({ byCharacter: event.altKey || event.ctrlKey || event.metaKey });

/** A double-clicked word waits in case a third click takes the line. Anything else ends the wait. */
export function endWait({ keep } = { keep: true }) {
  const pending = pendingWord;
  pendingWord = undefined;
  clearTimeout(pending?.timer);
  if (keep && pending) mark(pending.span);
}

function onRelease(event) {
  const stretch = text.selection();
  if (!stretch) {
    const span = highlights.at(event);
    if (span || selected()) act(() => get(queryOf(span)));
    return;
  }
  if (!work.editable || isCopying()) return;
  const span = text.snap(stretch, snapping(event));
  getSelection().removeAllRanges();
  if (span && event.detail === 2) pendingWord = { span, timer: setTimeout(endWait, TRIPLE_CLICK_WAIT) };
  else if (span) mark(span);
}

document.addEventListener("mousedown", (event) => {
  const { target } = event;
  endWait({ keep: event.detail < 3 });
  const onScrollbar = target === $("#reader") && event.offsetX >= target.clientWidth;
  isSelecting = event.button === 0 && $("#reader").contains(target) && !onScrollbar && !target.closest(".notice, .handle");
  if (isSelecting || target.closest("#spans li")) caret.hide();
  else if (caret.hasSelection() && target.closest(DECIDING)) event.preventDefault(); // the selection is what it is for
  // Tags must not catch a drag that passes over them.
  $("#sheet").classList.toggle("dragging", isSelecting && !target.closest(".tags"));
});

document.addEventListener("mouseup", (event) => {
  if (isSelecting) onRelease(event);
  isSelecting = false;
  $("#sheet").classList.remove("dragging");
  for (const action of held.splice(0)) action();
});

$("#pointers").addEventListener("pointerdown", (down) => {
  const [sheet, span, edge] = [$("#sheet"), selected(), down.target.matches(".start") ? "start" : "end"];
  const { top, height } = down.target.getBoundingClientRect();
  const aboveKnob = down.clientY - (top + height / 2);
  const listening = new AbortController();
  const on = (type, listener) => document.addEventListener(type, listener, { signal: listening.signal });
  let to = span;

  const finish = () => {
    listening.abort();
    sheet.classList.remove("dragging");
    point("moving", []);
  };
  down.preventDefault();
  sheet.classList.add("dragging");
  on("pointermove", (event) => {
    const { left, right } = text.element.getBoundingClientRect();
    const offset = text.offsetAt(Math.min(Math.max(event.clientX, left + 1), right - 1), event.clientY - aboveKnob);
    const snapped = offset !== null && text.snap({ ...span, [edge]: offset }, snapping(event));
    if (snapped) to = { ...span, [edge]: snapped[edge] };
    point("moving", highlights.boxes(to).map((box) => placed("moving", box)));
  });
  on("pointercancel", finish);
  on("pointerup", () => {
    finish();
    if (!same(to, span)) act(() => move(span, to));
  });
});

$("#editor").addEventListener("click", (event) => {
  const button = event.target.closest("[data-post], [data-get], [data-span], [data-do]");
  if (!button) return;
  event.preventDefault();
  // As with the keys, a decision is for the caret's selection if there is one.
  const passage = caret.hasSelection() && work.editable && button.matches(DECIDING) ? caret.take() : null;
  if (caret.hasSelection() && button.closest("#panel") && !button.matches("[data-do=precedents]")) caret.hide();
  button.closest(".menu")?.removeAttribute("open");
  if (button.matches("[data-span]")) $("#show-list").ariaExpanded = false;
  // Enter belongs to the suggestion, so the focus must not stay on a button.
  if (event.detail || button.matches("[data-span], .menu *, #review *")) $("#reader").focus({ preventScroll: true });
  if (button.dataset.do === "comment") openComment(passage);
  else if (passage) {
    mark(passage);
    act(() => pressFor(passage, button));
  }
  // The second half of a double click would land on whatever the first put there.
  else if (event.detail < 2 || button.matches("#undo, #redo, [data-do=nextProposal]")) act(() => press(button));
});

$("#sheet").addEventListener("mousemove", (event) => hover(event.buttons ? null : highlights.at(event)));
$("#spans").addEventListener("mouseover", (event) => hover(spanIn(event.target.closest("[data-span]")?.dataset)));
for (const area of [$("#sheet"), $("#spans")]) area.addEventListener("mouseleave", () => hover(null));
