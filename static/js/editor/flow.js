// Actions, one after another, so that keys typed ahead meet the panel that they were meant for.
// A change goes into the outbox and is drawn at once. While the server is away, the page makes its own panel.

import { adopt, shownCodebook } from "./codebook.js";
import { say, showRefused, showSaved, showTrouble } from "./notices.js";
import { offlinePanel } from "./offline-panel.js";
import { discard, Outbox } from "./outbox.js";
import { $, fromKey, keyOf, queryOf, same, selected, settings, spanIn, text } from "./page.js";
import { settle, show } from "./panel.js";
import { newId, pause, read } from "./server.js";
import { draw, shownProposals } from "./view.js";
import { isDecided, work } from "./work.js";

const TAB = newId();
const PATIENCE = 5000; // ms before the page goes on without an answer
const CONFLICT = 409;

let queue = Promise.resolve();
let waiting = 0; // actions in the queue
let turn = 0; // rises with each, so that an answer meant for an earlier one can be told
let trouble = null; // the status of the last request, if it failed
let awaited = null; // the change whose answer the queue waits for
let shownHtml = "";
let unanswered = []; // keys of the entries that are drawn
let isBehind = true; // the server may hold a change that this page has not heard of, such as one sent as it loaded
let wasRefused = false; // the person's last change, so that Undo does not take the one before it instead
let advance = null; // from the proposal that was just decided to the next

export const isBusy = () => waiting > 0;
const here = () => $(".panel").dataset.query ?? "";
const isClosed = (answer) => answer.isFinal && !answer.panel && !answer.isUnchanged;
const isTurn = (action) => ["undo", "redo"].includes(action);

/** The proposal that was just decided, if that is what led to the selected one. */
export const justDecided = () => (same(selected(), advance?.to) ? advance.from : null);

const outbox = new Outbox(settings.editUrl, {
  answered(entry, answer) {
    const isAwaited = awaited?.key === entry.key;
    const { action, comment } = Object.fromEntries(entry.fields);
    unanswered = unanswered.filter((key) => key !== entry.key);
    wasRefused = !isTurn(action) && !outbox.pending.length && outbox.refused.some(({ key }) => key === entry.key);
    // A refusal that the person sees at once needs no keeping, unless there is a choice to make or typing to lose.
    if (isAwaited && answer.state && (isTurn(action) || (answer.status !== CONFLICT && !comment))) {
      discard(entry);
      say(answer.notice);
    }
    receive(answer);
    if (isAwaited) awaited.resolve(answer);
    else draw();
  },
  troubled(status) {
    trouble = status;
    awaited?.resolve(null);
    report();
  },
  emptied() {
    awaited?.resolve(null); // another tab has sent it
    report();
    if (isBehind && !isBusy()) keepFresh();
  },
});

function receive({ state, actions, codebook }) {
  if (codebook) adopt(codebook);
  const { editable } = work.stored;
  trouble = null;
  if (state) work.receive(state);
  if (work.stored.editable !== editable) htmx.swap("#actions", actions ?? $("#editable-actions").innerHTML, { swapStyle: "innerHTML", settleDelay: 0 });
  if (editable && !work.stored.editable) say("This work has been submitted or closed, so it cannot be changed now.");
  report();
}

function report() {
  const { pending, refused } = outbox;
  const keys = new Set(pending.map(({ key }) => key));
  isBehind ||= unanswered.some((key) => !keys.has(key)); // another tab has sent it
  unanswered = [...keys];
  work.apply(pending);
  showSaved(refused.length || (pending.length && trouble !== null) ? "unsaved" : pending.length ? "saving" : "saved");
  showTrouble(trouble, pending.length && (() => outbox.setAside("The server failed on it.")));
  showRefused(refused, { resend: (entry) => act(() => resend(entry)), discard: (entry) => act(() => forget(entry)) });
}

export function redraw() {
  report();
  draw();
}

function forget(entry) {
  discard(entry);
  wasRefused = false;
  report();
  $("#reader").focus({ preventScroll: true });
}

function resend(entry) {
  const fields = new URLSearchParams(entry.fields);
  const techniques = work.find(spanIn(Object.fromEntries(fields)))?.techniques ?? [];
  for (const name of ["request_id", "outbox", "then"]) fields.delete(name);
  if (fields.get("action") === "label" && !fields.has("adds") && techniques.length === 1) fields.set("replaces", techniques[0]);
  if (fields.get("action") === "comment" && !work.own(spanIn(Object.fromEntries(fields)))) fields.set("action", "mark");
  forget(entry);
  return post(fields);
}

function leave(address) {
  removeEventListener("beforeunload", guard);
  location.assign(address);
  return new Promise(() => {}); // nothing typed meanwhile applies to this article
}

function guard(event) {
  const isTyping = $("#comment").open && $("#comment textarea").value !== $("#comment textarea").defaultValue;
  if (isTyping || waiting > 1) event.preventDefault(); // these are not in the outbox yet
}

function present(answer, query) {
  shownHtml = answer?.panel ?? "";
  show(shownHtml || offlinePanel(query));
}

export function act(action) {
  waiting++;
  turn++;
  queue = queue.then(action).catch(reportError).then(() => --waiting === 0 && void keepFresh());
}

async function ask(query, patience) {
  const answer = await read(settings.panelUrl, `${query}&revision=${work.stored.revision}&offer=${work.stored.offer.stamp}&codebook=${shownCodebook()}`, patience);
  if (answer.isBusy) return answer; // it says nothing of the session or the database
  if (answer.isFinal) receive(answer);
  else outbox.listener.troubled(answer.status);
  if (isClosed(answer)) say("This article is no longer open to you.");
  return answer;
}

/** Show a panel. */
export async function get(query) {
  say("");
  advance = null;
  present(trouble === null && !outbox.pending.length ? await ask(query, PATIENCE) : null, query);
}

/** The answer to an entry. There is none once the outbox is empty or in trouble, or the server has taken too long. */
async function answerTo(key) {
  const answer = await Promise.race([new Promise((resolve) => (awaited = { key, resolve })), pause(PATIENCE)]);
  awaited = null;
  return answer;
}

/** Tell the server what is on screen, so that it overwrites nothing else. */
function addView(fields, span) {
  fields.set("tab", TAB);
  if (!fields.has("codebook")) fields.set("codebook", shownCodebook());
  fields.set("revision", work.stored.revision);
  fields.set("offer", work.stored.offer.stamp);
  if (!span) return;
  const own = work.own(span);
  fields.set("quote", text.quote(span));
  fields.delete("saw");
  for (const decision of own?.kind === "label" ? own.techniques : own && isDecided(own) ? [own.kind] : []) fields.append("saw", decision);
  fields.set("saw_comment", own?.comment ?? "");
  fields.set("saw_unsure", own?.unsure ?? false);
}

/** Make a change. A decision on a proposal goes on to the next one. */
export async function post(query) {
  const fields = new URLSearchParams(query);
  const [action, span, to] = [fields.get("action"), spanIn(Object.fromEntries(fields)), fields.has("to") && fromKey(fields.get("to"))];
  if (["submit", "reopen"].includes(action)) return changeStatus(fields);
  redraw();
  if (action === "undo" && wasRefused) {
    wasRefused = false;
    return say("Your last change was not made, so there was nothing to take back. Undo again to go further back.");
  }
  wasRefused = Boolean(to && work.own(to));
  if (wasRefused) return say("Another span has exactly those edges.");
  const step = work.stepOf(Object.fromEntries(fields));
  if (!step && isTurn(action)) return say(work[action === "undo" ? "canUndo" : "canRedo"] ? "Going further has to wait for the server." : "");
  if (!step) return get(queryOf(span));

  if (isTurn(action)) fields.set("step", step.id);
  if (to) fields.set("to_quote", text.quote(to));
  if (["label", "accept"].includes(action) && work.find(span)?.kind === "proposal") {
    const others = shownProposals().filter((other) => other.start !== span.start);
    fields.set("then", keyOf(others.find((other) => other.start > span.start) ?? others[0]));
  }
  if (!fields.get("replaces") && work.find(span)?.techniques.length) fields.set("adds", 1);
  addView(fields, span);

  const isAlone = trouble === null && !outbox.pending.length;
  const { key } = outbox.add(fields, settings.pageUrl, step);
  advance = fields.get("then") ? { from: span, to: fromKey(fields.get("then")) } : null;
  say("");
  redraw();
  const answer = isAlone ? await answerTo(key) : null;
  const [brought] = action === "undo" ? step.before : step.after;
  return present(answer, queryOf(advance?.to ?? (to || isTurn(action) ? brought : span)));
}

/** Submitting and reopening never wait in the outbox: they are for work that is stored as it is on screen. */
async function changeStatus(fields) {
  const isSubmitting = fields.get("action") === "submit";
  if (outbox.pending.length) {
    outbox.send();
    await answerTo(null);
  }
  if (isSubmitting && outbox.refused.length) return say("Not submitted: a change above is not saved. Apply it or discard it first.");
  addView(fields);
  showSaved("saving");
  const answer = outbox.pending.length ? null : await outbox.sendOnce(fields);
  if (answer?.redirect) return leave(answer.redirect);
  if (answer?.isFinal) {
    receive(answer);
    say(answer.notice ?? "You can no longer change this work.");
  } else {
    outbox.listener.troubled(answer?.status ?? trouble);
    say(`Not ${isSubmitting ? "submitted yet: submit" : "reopened yet: reopen"} it again once the server is back.`);
  }
  return present(answer, here());
}

// A panel that waits for the model or the server is asked for again: at once at first, then ever more slowly.

const READING_TIME = 600; // ms
const REACTION_TIME = 300;
const SCANNING_TIME = 400; // between requests that are only for the proposals
let overtaken;

async function keepFresh() {
  const began = ++turn;
  const since = performance.now();
  const isStale = () => began === turn && ($(".panel[data-waiting]") || work.stored.offer.isComing || isBehind);
  for (let wait = 40; isStale(); wait = Math.min(wait * 1.3, 1500)) {
    const askedAt = performance.now(); // the server may hold the request until the model has answered
    if (outbox.pending.length) outbox.send(); // a tab that has been closed may have left them
    const { revision } = work.stored;
    const answer = outbox.pending.length ? {} : await ask(`${here()}&poll=${$(".panel").dataset.stamp ?? ""}&job=${$(".panel").dataset.job ?? ""}`);
    if (isClosed(answer)) return;
    if (answer.isBusy) wait = Math.min(3 * wait, 1500); // asking often would only add to the crowd
    else if (answer.isFinal) isBehind = false;
    if (began === turn && answer.panel) {
      // Swapping under a pressed mouse button would swallow the click, and under the focus would redirect Enter.
      if (($(".panel[data-waiting]") || work.stored.revision !== revision || answer.codebook) && answer.panel !== shownHtml && !$("#panel :active, #panel :is(button, input, a):focus")) {
        const now = performance.now();
        if (now - since > READING_TIME) overtaken = { panel: $(".panel"), until: now + REACTION_TIME, turn };
        present(answer);
      } else if (answer.state) draw();
    } else if (answer.state) draw();
    await pause(($(".panel[data-waiting]") ? wait : Math.max(wait, SCANNING_TIME)) - (performance.now() - askedAt));
  }
}

/** A number pressed just as a late suggestion moved the focus was meant for the question that had been read. */
export function scopeFor(key) {
  const isLate = /^[1-9]$/.test(key) && overtaken?.turn === turn && performance.now() < overtaken.until;
  return isLate ? overtaken.panel : $("#editor");
}

export function start(asked) {
  addEventListener("beforeunload", guard);
  report();
  if (outbox.pending.length) present(null, asked);
  else settle();
  outbox.send();
}
