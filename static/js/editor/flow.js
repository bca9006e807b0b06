// Actions, one after another, so that keys typed ahead meet the panel that they were meant for.
// A change goes into the outbox and is drawn at once. While the server is away, the page makes its own panel.

import { say, showRefused, showSaved, showTrouble } from "./notices.js";
import { offlinePanel } from "./offline-panel.js";
import { discard, Outbox } from "./outbox.js";
import { $, fromKey, keyOf, queryOf, settings, spanIn, text } from "./page.js";
import { settle, show } from "./panel.js";
import { newId, pause, read } from "./server.js";
import { draw, shownProposals } from "./view.js";
import { work } from "./work.js";

const TAB = newId();
const PATIENCE = 5000; // ms before the page goes on without an answer
const CONFLICT = 409;

let queue = Promise.resolve();
let waiting = 0; // actions in the queue
let turn = 0; // rises with each, so that an answer meant for an earlier one can be told
let trouble = null; // the status of the last request, if it failed
let awaited = null; // the change whose answer the queue waits for
let shownHtml = "";

export const isBusy = () => waiting > 0;
const here = () => $(".panel").dataset.query ?? "";
const isClosed = (answer) => answer.isFinal && !answer.panel && !answer.isUnchanged;

const outbox = new Outbox(settings.editUrl, {
  answered(entry, answer) {
    const isAwaited = awaited?.key === entry.key;
    const { action } = Object.fromEntries(entry.fields);
    // A refusal that the person sees at once needs no keeping, unless there is a choice to make or typing to lose.
    if (isAwaited && answer.state && (["undo", "redo"].includes(action) || (answer.status !== CONFLICT && action !== "comment"))) {
      discard(entry);
      say(answer.notice);
    }
    receive(answer);
    if (isAwaited) awaited.resolve(answer);
    else if (answer.redirect && !outbox.pending.length && Object.fromEntries(entry.fields).tab === TAB) leave(answer.redirect);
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
  },
});

function receive({ state, actions }) {
  const { editable } = work.stored;
  trouble = null;
  if (state) work.receive(state);
  if (work.stored.editable !== editable) htmx.swap("#actions", actions ?? $("#editable-actions").innerHTML, { swapStyle: "innerHTML", settleDelay: 0 });
  report();
}

function report() {
  const { pending, refused } = outbox;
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
  report();
  $("#reader").focus({ preventScroll: true });
}

function resend(entry) {
  const fields = new URLSearchParams(entry.fields);
  const techniques = work.find(spanIn(Object.fromEntries(fields)))?.techniques ?? [];
  for (const name of ["request_id", "outbox", "then"]) fields.delete(name);
  if (fields.get("action") === "label" && !fields.has("adds") && techniques.length === 1) fields.set("replaces", techniques[0]);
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
  const revision = work.stored.offer.isComing ? "" : work.stored.revision;
  const answer = await read(settings.panelUrl, `${query}&revision=${revision}`, patience);
  if (answer.isBusy) return answer; // it says nothing of the session or the database
  if (answer.isFinal) receive(answer);
  else outbox.listener.troubled(answer.status);
  if (isClosed(answer)) say("This article is no longer open to you.");
  return answer;
}

/** Show a panel. */
export async function get(query) {
  say("");
  present(trouble === null && !outbox.pending.length ? await ask(query, PATIENCE) : null, query);
}

/** Make a change. A decision on a proposal goes on to the next one. */
export async function post(query) {
  const fields = new URLSearchParams(query);
  const span = spanIn(Object.fromEntries(fields));
  if (span) fields.set("quote", text.quote(span));
  if (fields.has("to")) fields.set("to_quote", text.quote(fromKey(fields.get("to"))));
  if (fields.get("action") === "label" && work.find(span)?.kind === "proposal") {
    const others = shownProposals().filter((other) => other.start !== span.start);
    fields.set("then", keyOf(others.find((other) => other.start > span.start) ?? others[0]));
  }
  if (!fields.get("replaces") && work.find(span)?.techniques.length) fields.set("adds", 1);
  fields.set("tab", TAB);
  fields.set("revision", work.stored.revision);

  const isAlone = trouble === null && !outbox.pending.length;
  if (!isAlone && !work.wouldShow(outbox.pending, fields)) {
    report();
    return span ? present(null, queryOf(span)) : say("Going back over saved changes has to wait for the server.");
  }
  const { key } = outbox.add(fields, settings.pageUrl);
  say("");
  redraw();
  const answer = isAlone ? await Promise.race([new Promise((resolve) => (awaited = { key, resolve })), pause(PATIENCE)]) : null;
  awaited = null;
  if (answer?.redirect) return leave(answer.redirect);
  const next = fields.get("then") || fields.get("to");
  return present(answer, next ? queryOf(fromKey(next)) : queryOf(span));
}

// A panel that waits for the model or the server is asked for again: at once at first, then ever more slowly.

const READING_TIME = 600; // ms
const REACTION_TIME = 300;
const SCANNING_TIME = 400; // between requests that are only for the proposals
let overtaken;

async function keepFresh() {
  const began = ++turn;
  const since = performance.now();
  const isStale = () => began === turn && ($(".panel[data-waiting]") || work.stored.offer.isComing);
  for (let wait = 40; isStale(); wait = Math.min(wait * 1.3, 1500)) {
    const askedAt = performance.now(); // the server may hold the request until the model has answered
    if (outbox.pending.length) outbox.send(); // a tab that has been closed may have left them
    const answer = outbox.pending.length ? {} : await ask(`${here()}&poll=${$(".panel").dataset.stamp ?? ""}`);
    if (isClosed(answer)) return;
    if (began === turn && answer.panel) {
      // Swapping under a pressed mouse button would swallow the click, and under the focus would redirect Enter.
      if ($(".panel[data-waiting]") && answer.panel !== shownHtml && !$("#panel :active, #panel :is(button, input, a):focus")) {
        const now = performance.now();
        if (now - since > READING_TIME) overtaken = { panel: $(".panel"), until: now + REACTION_TIME, turn };
        present(answer);
      } else if (answer.state) draw();
    }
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
