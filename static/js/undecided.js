// Working through the labels that a split or a retirement has left to people.

import { newId, pause, write } from "./editor/server.js";
import { keyName } from "./key-names.js";
import { findTechnique } from "./technique-finder.js";

/**
 * @param {string} selector
 * @param {ParentNode} within
 */
const all = (selector, within = document) => [.../** @type {NodeListOf<HTMLElement>} */ (within.querySelectorAll(selector))];

/**
 * @typedef {object} Label
 * @property {string} url
 * @property {string} uid
 * @property {string} [decidedBy] the id of the request that has decided it
 */

/** Requests go one after another, so that a taking back follows its decision. */
let sending = Promise.resolve();
let unsent = 0;

/**
 * Send a request until it is answered. It keeps its id, so it is applied once.
 * @param {string} url
 * @param {Record<string, string>} fields
 * @param {() => void} onDelay
 * @returns {Promise<string>} why it was refused, or nothing
 */
async function send(url, fields, onDelay) {
  for (;;) {
    const answer = await write(url, fields);
    if (answer.isFinal) return answer.status === 200 ? "" : answer.notice || "The server refused it.";
    onDelay();
    await pause(2000);
  }
}

/** One span, with each person's label of it. */
class Entry {
  /** @param {HTMLElement} element */
  constructor(element) {
    this.element = element;
    /** @type {Label[]} */
    this.labels = (element.dataset.labels ?? "").split(",").map((pair) => pair.split(" ")).map(([url, uid]) => ({ url, uid }));
    this.name = ""; // of what it was decided to be
    element.addEventListener("focusin", () => (current = this));
    all("[data-take-back]", element)[0].addEventListener("click", ({ detail }) => detail < 2 && this.takeBack());
    for (const button of all("[data-options] button", element)) {
      const { decision, name = "" } = button.dataset;
      button.addEventListener("click", ({ detail }) => detail < 2 && (decision ? this.decide(decision, name) : this.find()));
    }
  }

  /** @param {string} words */
  say(words, isTrouble = false) {
    Object.assign(all("[role=status]", this.element)[0], { textContent: words, className: isTrouble ? "bad" : "" });
    this.element.classList.toggle("decided", Boolean(this.name));
  }

  focus() {
    this.element.focus({ preventScroll: true });
    this.element.scrollIntoView({ block: "center" });
  }

  find() {
    findTechnique(TECHNIQUES, (id) => this.take(TECHNIQUES.find(({ dataset }) => dataset.technique === id)));
  }

  /** @param {HTMLElement | undefined} technique */
  take(technique) {
    if (technique) this.decide(technique.dataset.technique ?? "", (technique.dataset.names ?? "").split("\n")[0]);
  }

  /**
   * @param {string} decision
   * @param {string} name
   */
  decide(decision, name) {
    if (this.name) return;
    this.name = name;
    decided.push(this);
    this.save({ saw: this.element.dataset.saw ?? "", decision });
    const next = [...ENTRIES.slice(ENTRIES.indexOf(this)), ...ENTRIES].find((entry) => !entry.name);
    if (next) next.focus();
    else all("#go-on")[0].focus();
  }

  takeBack() {
    if (!this.name) return;
    this.name = "";
    decided.splice(decided.indexOf(this), 1);
    this.save();
    this.focus();
  }

  /** @param {Record<string, string>} [decision] without one, the last is taken back */
  save(decision) {
    const { name } = this;
    const onDelay = () => this.say("Not saved yet. Keep this page open: it is sent once the server answers.", true);
    this.say(`${name} (saving…)`);
    unsent++;
    sending = sending.then(async () => {
      let refusal = "";
      for (const label of this.labels.filter(({ decidedBy }) => decision || decidedBy)) {
        const id = newId();
        const why = await send(label.url, { request_id: id, uid: label.uid, ...(decision ?? { earlier: label.decidedBy ?? "" }) }, onDelay);
        refusal ||= why;
        if (why) continue;
        label.decidedBy = decision && id;
        count(decision ? -1 : 1);
      }
      unsent--;
      return this.say(refusal || name, Boolean(refusal));
    });
  }
}

/** @param {number} more */
function count(more) {
  const [left] = all("#left");
  left.dataset.count = String(Number(left.dataset.count) + more);
  left.textContent = `${Number(left.dataset.count).toLocaleString("en")} to decide`;
}

const TECHNIQUES = all("#techniques > *");
const ENTRIES = all("#undecided > li").map((element) => new Entry(element));
/** @type {Entry[]} */
const decided = [];
let current = ENTRIES[0];

document.addEventListener("keydown", (event) => {
  const key = keyName(event);
  if (!current || !key) return;
  const button = all("[data-key]", current.element).find(({ dataset }) => dataset.key === key);
  const technique = TECHNIQUES.find(({ dataset }) => dataset.key === key);
  if (key === "ArrowDown" || key === "ArrowUp") ENTRIES[ENTRIES.indexOf(current) + (key === "ArrowDown" ? 1 : -1)]?.focus();
  else if (event.repeat) return;
  else if (key === "Backspace" || key === "Mod+z") decided.at(-1)?.takeBack();
  else if (button && !current.name) button.click();
  else if (technique) current.take(technique);
  else return;
  event.preventDefault();
});

all("#go-on")[0]?.addEventListener("click", async (event) => {
  event.preventDefault();
  await sending;
  location.reload();
});
addEventListener("beforeunload", (event) => unsent && event.preventDefault());
current?.element.focus({ preventScroll: true });
