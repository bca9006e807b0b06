// A caret for the keyboard. It moves in reading order, and selects through the browser's own selection.

import { placed } from "./highlights.js";
import { $, announce, text } from "./page.js";
import { highlights, point } from "./view.js";

let anchor = null;
let focus = null;
let byCharacter = false;

export const position = () => focus;
export const hasSelection = () => anchor !== focus;

export function hide() {
  if (hasSelection()) getSelection().removeAllRanges();
  anchor = focus = null;
  point("caret", []);
}

// A selection that can no longer be seen must not be marked.
document.addEventListener("selectionchange", () => hasSelection() && getSelection().isCollapsed && hide());

function box() {
  // At the end of a line the character after the caret has no box.
  const after = focus < text.length && focus <= anchor && text.edgeBox({ start: focus }, "start");
  return after || (focus > 0 && text.edgeBox({ end: focus }, "end"));
}

export function draw() {
  const found = focus !== null && box();
  point("caret", found ? [placed("caret", highlights.onSheet(found))] : []);
}

/** The start of the first word in view. */
function firstInView() {
  const view = $("#reader").getBoundingClientRect();
  const { left, right, top } = text.element.getBoundingClientRect();
  const offset = top > view.top ? 0 : (text.offsetAt(text.isRightToLeft ? right - 1 : left + 1, Math.max(view.top, 0) + 40) ?? 0);
  return text.beyond(offset - 1, { size: "word", edge: "start", direction: 1 })?.start ?? 0;
}

function isInView() {
  const [found, view] = [box(), $("#reader").getBoundingClientRect()];
  return !found || (found.top + found.height > view.top && found.top < view.bottom);
}

/** A hidden caret sets out from `span`, or else appears at the first word in view. */
export function move({ direction, size, selecting }, span) {
  const isNew = focus === null ? !span : !hasSelection() && !isInView();
  if (isNew) anchor = focus = firstInView();
  else if (focus === null) anchor = focus = span.start;
  byCharacter = size === "character" || (byCharacter && hasSelection());

  // A selection takes in whole units, so its far end is a unit's end on the way forward.
  const edge = selecting && (focus === anchor ? direction > 0 : focus > anchor) ? "end" : "start";
  const stays = isNew && !selecting;
  const unit = text.beyond(stays ? focus - 1 : focus, { size: stays ? "word" : size, edge, direction: stays ? 1 : direction });
  let to = unit?.[edge] ?? (direction > 0 && !selecting ? text.snap({ start: 0, end: text.length }, { byCharacter: true }).end : focus);
  if (selecting && focus !== anchor && (!unit || (to - anchor) * (focus - anchor) < 0) && (anchor - focus) * direction > 0) to = anchor;
  focus = to;
  if (!selecting) anchor = focus;

  text.select(anchor, focus);
  draw();
  $("#pointers .caret")?.scrollIntoView({ block: "nearest" });
  announce(hasSelection() ? `Selected: ${text.quote(stretch())}` : unit ? text.quote(unit) : "The text ends here.");
}

const stretch = () => ({ start: Math.min(anchor, focus), end: Math.max(anchor, focus) });

/** The span that the selection means, or else the word at the caret. The caret then leaves it to the span. */
export function take() {
  if (focus === null) return null;
  const wanted = hasSelection() ? stretch() : text.beyond(focus, { size: "word", edge: "end", direction: 1 });
  const span = wanted && text.snap(wanted, { byCharacter: byCharacter && hasSelection() });
  if (span) {
    getSelection().removeAllRanges();
    anchor = focus = span.start;
    point("caret", []);
  }
  return span;
}
