// The editor. The server decides what the panel shows and what each of its buttons does; this file
// turns selections, clicks and keys into those requests, one after another.

import { Highlights } from "./highlights.js";
import * as server from "./server.js";
import { ArticleText } from "./text.js";

const $ = (selector) => document.querySelector(selector);
const { panelUrl, editUrl, work } = $("#editor").dataset;
const text = new ArticleText($("#text"), JSON.parse($("#article-text").textContent));
const highlights = new Highlights($("#highlights"), text);

const spanOf = (element) => (element?.dataset.start ? { start: Number(element.dataset.start), end: Number(element.dataset.end) } : null);
const selected = () => spanOf($(".panel"));
const listed = () => [...document.querySelectorAll("#spans [data-span]")];
const listItem = (span) => span && $(`#spans [data-start="${span.start}"][data-end="${span.end}"]`);
const queryOf = (span) => (span ? `start=${span.start}&end=${span.end}` : "");

// Drawing

const marking = new Set(); // spans drawn at once, before the server has them

function draw() {
  const spans = listed().map((item) => ({ ...spanOf(item), kind: item.dataset.kind, tags: [...item.querySelectorAll(".tag")] }));
  highlights.draw([...spans, ...[...marking].map((span) => ({ ...span, kind: "open", tags: [] }))]);
  highlights.single("selected", selected());
}

let shownHtml = "";

function show(html, { redraw = false } = {}) {
  const before = queryOf(selected());
  shownHtml = html;
  htmx.swap("#panel", html, { swapStyle: "innerHTML", settleDelay: 0 });
  if (redraw) draw();
  settle(queryOf(selected()) !== before);
}

function settle(moved) {
  const span = selected();
  highlights.single("selected", span);
  $("#spans [aria-current]")?.removeAttribute("aria-current");
  listItem(span)?.setAttribute("aria-current", "true");
  if (moved) {
    highlights.reveal(span);
    listItem(span)?.scrollIntoView({ block: "nearest" });
  }
  $(".step.focus")?.scrollIntoView({ block: "nearest" });
  // A reload comes back to the same work, span and question.
  history.replaceState(null, "", `?${[`work=${work}`, $(".panel").dataset.query].filter(Boolean).join("&")}`);
}

function say(message, link) {
  const notice = Object.assign(document.createElement("p"), { className: "notice error", textContent: `${message} ` });
  if (link) notice.append(Object.assign(document.createElement("a"), { href: "/sign-in/", target: "_blank", textContent: link }));
  if ($("#notices").textContent !== notice.textContent) $("#notices").replaceChildren(notice);
}

function setSaved(state) {
  $("#saved").dataset.state = state;
  $("#saved").textContent = { saved: "Saved", saving: "Saving…", unsaved: "Not saved" }[state];
}

// Acting. Each action waits for the one before, so that keys typed ahead meet the panel that they were meant for.

let queue = Promise.resolve();
let waiting = 0;
let turn = 0;
let stalled = false; // on a request that the server has not answered

function act(action) {
  waiting++;
  turn++;
  if (stalled) setSaved("unsaved");
  queue = queue.then(action).catch(reportError).then(() => {
    stalled = false;
    if (--waiting === 0) awaitModel();
  });
}

function explainTrouble(signedOut) {
  stalled = true;
  if (waiting > 1 || $("#saved").dataset.state === "saving") setSaved("unsaved");
  if (signedOut) say("You are signed out. Keep this page open, and it will catch up.", "Sign in, in a new tab");
  else say("The server is not answering. Keep this page open, and it will catch up.");
}

async function get(query) {
  const response = await server.read(panelUrl, query, explainTrouble);
  if (response.status !== 200) return say("This article is no longer available.");
  $("#notices").replaceChildren();
  if (stalled && waiting > 1) setSaved("saved"); // what waits behind this says so itself if it is a change
  show(response.html);
}

async function post(query, mark) {
  const fields = new URLSearchParams(query);
  if (fields.has("start")) fields.set("quote", text.quote({ start: Number(fields.get("start")), end: Number(fields.get("end")) }));
  setSaved("saving");
  const response = await server.write(editUrl, fields, explainTrouble);
  marking.delete(mark);
  if (![200, 409].includes(response.status)) {
    setSaved("unsaved");
    draw();
    return say("The server refused that change. Reload the page.");
  }
  setSaved("saved");
  if (response.redirect) {
    removeEventListener("beforeunload", guardUnsaved);
    location.assign(response.redirect);
    return new Promise(() => {}); // nothing typed meanwhile applies to this article
  }
  show(response.html, { redraw: true });
}

function press(button) {
  if (!button || button.disabled) return undefined;
  if ("post" in button.dataset) return post(button.dataset.post);
  return get("span" in button.dataset ? queryOf(spanOf(button)) : button.dataset.get);
}

const READING_TIME = 600; // ms
const REACTION_TIME = 300;
let overtaken;
let pointerIsDown = false;

/** Ask for the panel again while it waits for the model: at once at first, then ever more slowly. */
async function awaitModel() {
  const began = ++turn;
  const since = performance.now();
  for (let wait = 20; began === turn && $(".panel[data-waiting]"); wait = Math.min(wait * 1.15, 1500)) {
    const response = await server.peek(panelUrl, $(".panel").dataset.query ?? "");
    // Swapping under a pressed mouse button would swallow the click.
    if (began === turn && response.status === 200 && response.html !== shownHtml && !pointerIsDown) {
      const now = performance.now();
      if (now - since > READING_TIME) overtaken = { panel: $(".panel"), until: now + REACTION_TIME, turn };
      show(response.html);
    }
    await new Promise((resolve) => setTimeout(resolve, wait));
  }
}

/** A number pressed just as a late suggestion moved the focus was meant for the question that had been read. */
function panelFor(key) {
  const isLate = /^[1-9]$/.test(key) && overtaken?.turn === turn && performance.now() < overtaken.until;
  return isLate ? overtaken.panel : $("#editor");
}

function guardUnsaved(event) {
  if (waiting && (marking.size || $("#saved").dataset.state !== "saved")) event.preventDefault();
}

// The mouse

const TRIPLE_CLICK_WAIT = 250;
let pendingWord;
let dragging = false;

function markSelection(event) {
  const selection = getSelection();
  if (selection.isCollapsed) {
    const span = highlights.at(event);
    if (span || selected()) act(() => get(queryOf(span)));
    return;
  }
  if ($("#spans ol").dataset.editable !== "true") return;
  const span = text.spanOf(selection.getRangeAt(0), { byCharacter: event.altKey || event.ctrlKey || event.metaKey });
  const mark = () => {
    pendingWord = undefined;
    if (!span) return;
    marking.add(span);
    draw();
    act(() => post(`action=mark&${queryOf(span)}`, span));
  };
  selection.removeAllRanges();
  if (event.detail === 2) pendingWord = { mark, timer: setTimeout(mark, TRIPLE_CLICK_WAIT) };
  else mark();
}

/** A double-clicked word waits in case a third click takes the line. Anything else ends the wait. */
function resolvePendingWord(keep) {
  const pending = pendingWord;
  pendingWord = undefined;
  clearTimeout(pending?.timer);
  if (keep) pending?.mark();
}

document.addEventListener("mousedown", (event) => {
  resolvePendingWord(event.detail < 3);
  pointerIsDown = event.button === 0 && $("#panel").contains(event.target);
  const onScrollbar = event.target === $("#reader") && event.offsetX >= event.target.clientWidth;
  dragging = event.button === 0 && $("#reader").contains(event.target) && !onScrollbar && !event.target.closest(".notice");
});

document.addEventListener("mouseup", (event) => {
  pointerIsDown = false;
  if (dragging) markSelection(event);
  dragging = false;
});

$("#editor").addEventListener("click", (event) => {
  const button = event.target.closest("[data-post], [data-get], [data-span]");
  if (!button) return;
  // Enter belongs to the suggestion, so a click must not leave the focus on a button.
  if (event.detail) $("#reader").focus({ preventScroll: true });
  // The second half of a double click would land on whatever the first put there.
  if (event.detail < 2 || button.matches("#undo, #redo")) act(() => press(button));
});

function hover(span) {
  highlights.single("hovered", span);
  $("#spans .hovered")?.classList.remove("hovered");
  listItem(span)?.classList.add("hovered");
  text.element.classList.toggle("over-span", Boolean(span));
}

$("#sheet").addEventListener("mousemove", (event) => hover(event.buttons ? null : highlights.at(event)));
$("#spans").addEventListener("mouseover", (event) => hover(spanOf(event.target.closest("[data-span]"))));
for (const area of [$("#sheet"), $("#spans")]) area.addEventListener("mouseleave", () => hover(null));

// The keyboard

function keyName(event) {
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  if (event.getModifierState("AltGraph") || (event.altKey && "[]".includes(key))) return key; // how many layouts type brackets
  if (event.altKey) return null;
  if (event.ctrlKey || event.metaKey) return key === "z" && event.shiftKey ? "Mod+y" : `Mod+${key}`;
  return key;
}

function step(direction) {
  const items = listed();
  const at = items.indexOf(listItem(selected()));
  return press(items.at(at < 0 ? Math.min(direction, 0) : (at + direction) % items.length));
}

document.addEventListener("keydown", (event) => {
  const key = keyName(event);
  if (!key || !/^(\S|Enter|Escape|Delete|Backspace|Mod\+(z|y|Enter))$/.test(key)) return;
  if (key === "Enter" && event.target.closest("a, button, summary")) return;
  event.preventDefault();
  const moves = key === "[" || key === "]";
  if (event.repeat && !moves) return; // a key held down must not accept one suggestion after another
  resolvePendingWord(true);
  const scope = panelFor(key);
  act(() => (moves ? step(key === "]" ? 1 : -1) : press(scope.querySelector(`[data-key="${CSS.escape(key)}"]`))));
});

addEventListener("beforeunload", guardUnsaved);
new ResizeObserver(draw).observe($("#sheet"));
document.fonts.addEventListener("loadingdone", draw);
draw();
settle(true);
awaitModel();
$("#reader").focus({ preventScroll: true });
