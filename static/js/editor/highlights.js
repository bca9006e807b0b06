// Spans drawn over the text: an underline in a lane of its own, and a named tag above the line.

import { arrange, keyOf, make } from "./page.js";
import { hueOf, tagElement, tagsOf } from "./tags.js";

const LANES = 4; // that fit between two lines; deeper spans share them
const LANE_HEIGHT = 3;
const TAG_PADDING = 11;
const TAG_GAP = 3;
const MOST_DRAWN = 300; // of more spans than this, only those near the screen are drawn
const REACH = 2000; // pixels above and below it
const MARGIN = 16; // beside the sheet, which tags may use

const length = (span) => span.end - span.start;
const ruler = document.createElement("canvas").getContext("2d");

export function placed(className, box) {
  const element = make("div", { className });
  for (const side of ["left", "top", "width", "height"]) if (side in box) element.style[side] = `${box[side]}px`;
  return element;
}

export class Highlights {
  #drawn = new Map(); // by span; only what has changed is drawn again
  #tagWidths = new Map();
  #drawnAt = null; // the sheet's place on the screen when only a part was drawn

  constructor(layer, text) {
    this.layer = layer;
    this.text = text;
  }

  /** The text has been laid out anew. */
  forget() {
    this.#drawn.clear();
    this.#tagWidths.clear();
  }

  get hasScrolledAway() {
    return this.#drawnAt !== null && Math.abs(this.layer.parentNode.getBoundingClientRect().top - this.#drawnAt) > REACH / 2;
  }

  /** From the screen's coordinates to the sheet's. */
  onSheet(box, origin = this.layer.parentNode.getBoundingClientRect()) {
    return { left: box.left - origin.left, top: box.top - origin.top, height: box.height, ...("width" in box && { width: box.width }) };
  }

  boxes(span, origin = this.layer.parentNode.getBoundingClientRect()) {
    return this.text.rectangles(span).map((box) => this.onSheet(box, origin));
  }

  /** `spans` are in the text's order. Taking the first free lane in that order needs the fewest. */
  draw(spans) {
    const origin = this.layer.parentNode.getBoundingClientRect();
    const [before, busyUntil] = [this.#drawn, []];
    const near = spans.length > MOST_DRAWN && this.text.between(-REACH, innerHeight + REACH);
    this.#drawnAt = near ? origin.top : null;
    this.#drawn = new Map();
    for (const span of spans) {
      let lane = null;
      if (span.kind !== "proposal") {
        lane = busyUntil.findIndex((end) => end <= span.start);
        if (lane < 0) lane = busyUntil.length;
        busyUntil[lane] = span.end;
      }
      if (near && (span.end < near.start || span.start > near.end)) continue;
      const [old, tags] = [before.get(keyOf(span)), tagsOf(span)];
      const look = `${lane} ${span.kind} ${tags.map((tag) => tag.name)}`;
      // Nothing is put into the page until all is measured, or the browser would lay it out for every span.
      const item = old?.look === look ? old : this.#build(span, old?.boxes ?? this.boxes(span, origin), lane, tags);
      this.#drawn.set(keyOf(span), Object.assign(item, { span, look }));
    }
    this.#spreadTags(origin.width);
    arrange(this.layer, [...this.#drawn.values()].map((item) => item.node));
  }

  #build(span, boxes, lane, tags) {
    const node = make("div", { className: span.kind, style: hueOf(span.techniques[0]) });
    node.dataset.key = keyOf(span);
    for (const box of boxes) {
      node.append(placed("wash", box));
      const top = box.top + box.height + (lane % LANES) * LANE_HEIGHT;
      if (lane !== null) node.append(placed("underline", { left: box.left, top, width: box.width }));
    }
    if (!boxes.length) return { node, boxes };
    const label = node.appendChild(placed("tags", { top: boxes[0].top + 1 }));
    label.append(...tags.map(tagElement));
    return { node, boxes, label, width: tags.reduce((sum, { name }) => sum + this.#tagWidth(name) + 2, TAG_GAP - 2) };
  }

  #tagWidth(name) {
    if (!this.#tagWidths.has(name)) {
      const { fontSize, fontFamily } = getComputedStyle(this.layer);
      ruler.font = `600 ${fontSize} ${fontFamily}`;
      this.#tagWidths.set(name, Math.ceil(ruler.measureText(name).width) + TAG_PADDING);
    }
    return this.#tagWidths.get(name);
  }

  /** Move tags that would cover each other along their line. Where a line has no room for all, they shrink alike. */
  #spreadTags(sheetWidth) {
    const tagged = [...this.#drawn.values()].filter((item) => item.label);
    for (const line of Map.groupBy(tagged, ({ boxes }) => Math.round(boxes[0].top)).values()) {
      const scale = Math.min((sheetWidth + 2 * MARGIN) / line.reduce((sum, item) => sum + item.width, 0), 1);
      const leftOf = ({ boxes: [box], width }) => (this.text.isRightToLeft ? box.left + box.width - width * scale + TAG_GAP : box.left);
      const tags = line.map((item) => ({ item, left: leftOf(item), width: item.width * scale })).sort((a, b) => a.left - b.left);
      let edge = -MARGIN;
      for (const tag of tags) edge = (tag.left = Math.max(tag.left, edge)) + tag.width;
      edge = sheetWidth + MARGIN;
      for (const { item, left, width } of tags.reverse()) {
        edge = Math.min(left, edge - width);
        if (item.place === `${edge} ${width}`) continue;
        item.place = `${edge} ${width}`;
        Object.assign(item.label.style, { left: `${edge}px`, maxWidth: `${width - TAG_GAP}px` });
        item.label.classList.toggle("squeezed", scale < 1);
      }
    }
  }

  /** Give a class to one span's marks, and take it from all others. */
  single(className, span) {
    const [old, node] = [this.layer.querySelector(`:scope > .${className}`), this.#drawn.get(keyOf(span))?.node];
    if (old === node) return;
    old?.classList.remove(className);
    node?.classList.add(className);
  }

  /** Scroll to a passage, unless some of it is in view. */
  reveal(span) {
    const reader = this.layer.closest("#reader");
    const [boxes, view] = [this.text.rectangles(span), reader.getBoundingClientRect()];
    if (boxes.length && !boxes.some((box) => box.top >= view.top && box.bottom <= view.bottom)) {
      reader.scrollTop += boxes[0].top - view.top - view.height / 3;
    }
  }

  /** The span under the pointer: the one whose tag it is on, else the shortest. */
  at({ target, clientX, clientY }) {
    const tagged = this.#drawn.get(target.closest?.("#highlights > *")?.dataset.key);
    if (tagged) return tagged.span;
    const { left: x, top: y } = this.onSheet({ left: clientX, top: clientY });
    const hits = (box) => x >= box.left && x <= box.left + box.width && y >= box.top && y <= box.top + box.height + LANES * LANE_HEIGHT;
    return [...this.#drawn.values()].filter((item) => item.boxes.some(hits)).map((item) => item.span).sort((a, b) => length(a) - length(b))[0];
  }
}
