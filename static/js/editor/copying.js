// Copying from the article, where selecting usually marks a span.

import { say } from "./notices.js";
import { $, selected, text } from "./page.js";

/** @type {HTMLInputElement} */
const mode = $("#copying");

/** Whether a selection is only a selection. */
export const isCopying = () => mode.checked;

/** @param {boolean} isOn */
function setCopying(isOn) {
  mode.checked = isOn;
  $("#editor").classList.toggle("copying", isOn);
  $("#reading").open = false;
}

mode.addEventListener("change", () => {
  setCopying(mode.checked);
  $("#reader").focus({ preventScroll: true });
});
$("#stop-copying").addEventListener("click", () => setCopying(false));
document.addEventListener("keydown", ({ key }) => key === "Escape" && isCopying() && setCopying(false));

// With nothing selected, copying takes the words of the span that is open.
document.addEventListener("copy", (event) => {
  const span = selected();
  if (!span || !getSelection()?.isCollapsed || document.activeElement?.matches("input, textarea")) return;
  event.clipboardData?.setData("text/plain", text.quote(span));
  event.preventDefault();
  say("The span’s words have been copied.");
});
