// Whether the work is saved, and what stands in the way.

import { $, LOOKS, make, spanIn } from "./page.js";
import { SIGNED_OUT } from "./server.js";
import { tagsOf } from "./tags.js";
import { work } from "./work.js";

const SERVER_ERROR = 500;
const CAUSES = { 503: "The server cannot reach its database.", 507: "The server’s disk is full, so tell an admin." };
const VERBS = { mark: "marking", delete: "deleting", move: "moving the edges of", flag: "the flag on", repeat: "labelling the repeats of" };
const WHOLE = { accept: "accepting the proposals", undo: "undoing", redo: "redoing", submit: "submitting", reopen: "reopening" };

const button = (name, onclick) => make("button", { className: "button small", onclick }, name);

/** A screen reader reads an alert whenever it is replaced, so one that says the same stays. */
function put(selector, notices) {
  if ($(selector).textContent !== notices.map((notice) => notice.textContent).join("")) $(selector).replaceChildren(...notices);
}

export function say(message) {
  put("#notice", message ? [make("p", { className: "notice warning" }, message)] : []);
}

export function showSaved(state) {
  $("#saved").dataset.state = state;
  $("#saved").textContent = { saved: "Saved", saving: "Saving…", unsaved: "Not saved" }[state];
}

/** `status` is that of the last request that failed, or null. */
export function showTrouble(status, setAside) {
  const notice = make("p", { className: "notice error" });
  if (status === SIGNED_OUT) {
    notice.append("You are signed out. Your changes are kept in this browser until you are back. ", make("a", { href: "/sign-in/", target: "_blank" }, "Sign in, in a new tab"));
  } else {
    notice.append(`${CAUSES[status] ?? "The server is not answering."} Carry on: this browser keeps your changes. `);
    if (status === SERVER_ERROR && setAside) notice.append(button("Set the oldest change aside", setAside));
  }
  put("#trouble", status === null ? [] : [notice]);
}

function describe({ action, quote = "", decision, comment }) {
  const passage = `“${quote.length > 60 ? `${quote.slice(0, 60)}…` : quote}”`;
  if (action === "label") return `${LOOKS[decision]?.name ?? decision} for ${passage}`;
  if (action === "comment" || comment) return `your comment on ${passage}, “${comment}”`;
  return WHOLE[action] ?? `${VERBS[action]} ${passage}`;
}

export function showRefused(entries, { resend, discard }) {
  const notices = entries.map((entry) => {
    const fields = Object.fromEntries(entry.fields);
    const span = work.find(spanIn(fields));
    const now = span && ` It now has: ${tagsOf(span).map((tag) => tag.name).join(", ")}${span.comment && ` (“${span.comment}”)`}.`;
    const words = `Not saved: ${describe(fields)}. ${entry.refusal}${span?.kind === "proposal" ? "" : (now ?? "")}`;
    const choices = make("div", {}, button("Discard mine", () => discard(entry)));
    if (!["undo", "redo"].includes(fields.action)) choices.prepend(button("Apply mine", () => resend(entry))); // they would take another step
    return make("div", { className: "notice error" }, words, choices);
  });
  put("#refused", notices);
}
