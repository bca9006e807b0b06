// The editor. The server decides what the panel shows and what each of its buttons does. The modules here turn
// selections, clicks and keys into those requests, and draw the spans.

import * as caret from "./caret.js";
import { act, get, start } from "./flow.js";
import "./keys.js";
import { $, queryOf, selected, spanIn, text } from "./page.js";
import "./touch.js";
import { draw, flash, highlights } from "./view.js";
import { isRejection, work } from "./work.js";

/** Changes when the text is laid out anew. */
function layout() {
  const fonts = [...document.fonts].filter((font) => font.status === "loaded");
  return `${$("#sheet").offsetWidth} ${$("#sheet").offsetHeight} ${fonts.length}`;
}

function watchLayout() {
  let drawnFor = layout();
  const check = () => {
    if (drawnFor === layout()) return;
    drawnFor = layout();
    highlights.forget();
    draw();
    caret.draw();
  };
  $("#reader").addEventListener("scroll", () => highlights.hasScrolledAway && draw(), { passive: true });
  new ResizeObserver(check).observe($("#sheet"));
  document.fonts.addEventListener("loadingdone", check);
}

/** A link outlives a change of its span's edges, and leads someone without that span to the passage. */
function follow(link) {
  const shared = (span) => (Math.min(span.end, link.end) - Math.max(span.start, link.start)) / (Math.max(span.end, link.end) - Math.min(span.start, link.start));
  const [nearest] = work.spans.filter((span) => span.kind !== "proposal" && !isRejection(span) && shared(span) > 0).sort((a, b) => shared(b) - shared(a));
  if (nearest) act(() => get(queryOf(nearest)));
  else flash(link);
}

const asked = location.search.slice(1);
const link = spanIn(Object.fromEntries(new URLSearchParams(asked)));
const fonts = ['18px "Source Serif"', "600 12px Inter"].map((font) => document.fonts.load(font).catch(() => {}));
// Measuring a thousand spans is worth doing once, so it waits a moment for the fonts.
const ready = Promise.race([Promise.all(fonts), new Promise((resolve) => setTimeout(resolve, 300))]);

work.apply([]);
act(async () => {
  await ready;
  start(asked);
  if (link && !selected() && link.start < link.end && link.end <= text.length) follow(link);
  watchLayout();
});
$("#reader").focus({ preventScroll: true });
// In a low window the navigation makes way.
history.scrollRestoration = "manual";
$("#editor").scrollIntoView({ block: "end" });
