// Taking on a codebook that an admin has changed while the editor was open.

import { $, LOOKS } from "./page.js";

/**
 * @typedef {object} CodebookUpdate
 * @property {string} hash
 * @property {Record<string, object>} looks
 * @property {Record<string, string>} parts new HTML, by the id of the element that it goes into
 * @property {boolean} interrupts whether keys or answers may now mean something else
 */

/** The hash of the codebook that the panel on screen was made under. Its buttons mean what they did then. */
export const shownCodebook = () => $(".panel").dataset.codebook;

/** Tell of the change in a dialog, which also catches the keys that a quick hand goes on typing. */
function interrupt() {
  const open = $("dialog[open]:not(#codebook-changed)");
  if (open) open.addEventListener("close", interrupt, { once: true });
  else if (!$("#codebook-changed").open) $("#codebook-changed").showModal();
}

/** @param {CodebookUpdate} update */
export function adopt({ hash, looks, parts, interrupts }) {
  if ($("#editor").dataset.codebook === hash) return;
  $("#editor").dataset.codebook = hash;
  Object.assign(LOOKS, looks);
  for (const [id, html] of Object.entries(parts)) $(`#${id}`).innerHTML = html;
  if (interrupts) interrupt();
}
