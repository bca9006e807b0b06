// The review page and a practice result. The server renders every state, with the keys on its buttons.

import { keyName } from "../key-names.js";
import { findTechnique } from "../technique-finder.js";
import { ArticleText } from "../editor/text.js";
import { Lanes } from "./lanes.js";

const find = (selector) => document.querySelector(selector);
const read = (id) => JSON.parse(document.getElementById(id).textContent);
const shownPoint = () => find("[data-point]").dataset.point;

const lanes = new Lanes(find("#lanes"), new ArticleText(find("#text"), read("article-text")));
let drawnMarks;

function draw() {
  const marks = find("#marks").textContent;
  if (marks !== drawnMarks) lanes.draw(JSON.parse(marks));
  drawnMarks = marks;
  lanes.select(shownPoint(), find("#reader"));
  find("#points [aria-current]").scrollIntoView({ block: "nearest" });
}

function swap(html) {
  const page = new DOMParser().parseFromString(html, "text/html");
  const focused = document.activeElement.closest("[data-region]");
  for (const region of document.querySelectorAll("[data-region]")) region.replaceChildren(...page.getElementById(region.id).childNodes);
  if (focused) (focused.querySelector("[aria-current]") ?? find("[data-point]")).focus({ preventScroll: true });
  history.replaceState(null, "", `?point=${shownPoint() || "summary"}`);
  draw();
}

/** crypto.randomUUID is missing on plain HTTP. */
const requestId = () => [...crypto.getRandomValues(new Uint8Array(16))].map((byte) => byte.toString(16).padStart(2, "0")).join("");
const tab = requestId();

/** Do what a button says. Returns whether the page went on as its user expected. */
async function press({ dataset: { show, act, choice = "", step = "", confirm: question } }) {
  if (question && !confirm(question)) return false;
  const headers = { "HX-Request": "true", "X-CSRFToken": find("[name=csrfmiddlewaretoken]").value };
  const seen = find("[data-revision]")?.dataset;
  const body = new URLSearchParams({ action: act, choice, step, point: shownPoint(), request_id: requestId(), tab, ...seen });
  const request = act ? fetch(find("#compare").dataset.ruleUrl, { method: "POST", headers, body }) : fetch(`?point=${show}`, { headers });
  const response = await request.catch(() => null);
  if (response?.headers.has("HX-Redirect")) {
    location.assign(response.headers.get("HX-Redirect"));
  } else if (response?.redirected || [401, 403].includes(response?.status)) {
    location.reload();
  } else if (response?.ok || response?.status === 409) {
    swap(await response.text());
    return response.ok;
  } else {
    const message = act ? "That was not saved: the server did not answer. Try again." : "The server did not answer. Try again.";
    find("#trouble").replaceChildren(Object.assign(document.createElement("p"), { className: "notice error", textContent: message }));
  }
  return false;
}

// One at a time, so that a key typed ahead meets the dispute that it was meant for. After a surprise, such keys are dropped.
const waiting = [];
async function enqueue(findButton) {
  if (waiting.push(findButton) > 1) return;
  try {
    for (; waiting.length; waiting.shift()) {
      const button = waiting[0]();
      if (button && !(await press(button))) break;
    }
  } finally {
    waiting.length = 0;
  }
}

function chooseByName() {
  findTechnique([...document.querySelectorAll("[data-technique]")], (id) => enqueue(() => find(`[data-technique="${CSS.escape(id)}"]:enabled`)));
}

// The second click of a double one would act unseen, on whatever the first has brought under the pointer.
// Only the buttons that stay in their place, to be pressed again and again, take it.
document.addEventListener("click", (event) => {
  const { target, detail } = event;
  if (detail > 1 && target.closest("#compare") && !target.closest("[data-step], footer [data-show], label")) return event.preventDefault();
  const button = target.closest("[data-show], [data-act]");
  if (target.closest("[data-finds]")) chooseByName();
  if (button) enqueue(() => (button.isConnected || button.dataset.show ? button : null));
});

document.addEventListener("keydown", (event) => {
  if (event.altKey && !event.ctrlKey && /^Arrow/.test(event.key)) return;
  if (event.target.closest("dialog, .menu[open]")) return;
  if (event.key === "Enter" && !event.ctrlKey && !event.metaKey && event.target.closest("a, button, summary")) return;
  const key = keyName(event).replace("Shift+", "");
  const findButton = () => find(`[data-key~="${CSS.escape(key)}"]:enabled`);
  const isAhead = waiting.length > 0 && /^(.|Enter|Mod\+[zy]|Mod\+Enter)$/.test(key);
  if (!findButton() && !isAhead) return;
  event.preventDefault();
  if (key === "/") chooseByName();
  else if (!event.repeat || (!waiting.length && findButton().dataset.show)) enqueue(findButton);
});

let width;
function redraw() {
  drawnMarks = null;
  draw();
}
new ResizeObserver(([{ contentRect }]) => {
  if (contentRect.width !== width) requestAnimationFrame(redraw);
  width = contentRect.width;
}).observe(find("#sheet"));
document.fonts.addEventListener("loadingdone", redraw);
document.addEventListener("textresized", redraw);
