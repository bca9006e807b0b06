// Spans drawn over the text: an underline in a lane of its own, and a named tag above the line.

const LANES = 4; // that fit between two lines; deeper spans share them
const LANE_HEIGHT = 3;
const TAG_HEIGHT = 11;

const same = (a, b) => Boolean(a && b) && a.start === b.start && a.end === b.end;
const length = (span) => span.end - span.start;

export class Highlights {
  #drawn = [];

  constructor(layer, text) {
    this.layer = layer;
    this.text = text;
  }

  /** Each span has start, end, kind, and tags: elements to copy, whose style holds their colour. */
  draw(spans) {
    const origin = this.layer.parentNode.getBoundingClientRect();
    // All measuring comes before any writing, or the browser would lay the page out for every span.
    this.#drawn = spans.map((span) => ({
      span,
      nodes: [],
      boxes: this.text.rectangles(span).map(({ left, top, width, height }) => ({ left: left - origin.left, top: top - origin.top, width, height })),
    }));
    this.#drawn.sort((a, b) => length(a.span) - length(b.span));

    const fragment = document.createDocumentFragment();
    const lanes = [];
    for (const item of this.#drawn) {
      const { span, boxes, nodes } = item;
      let lane = lanes.findIndex((taken) => taken.every((other) => other.end <= span.start || span.end <= other.start));
      if (lane < 0) lane = lanes.push([]) - 1;
      lanes[lane].push(span);

      const add = (className, place) => {
        const node = fragment.appendChild(document.createElement("div"));
        node.className = `${className} ${span.kind}`;
        if (span.kind !== "open") node.style.cssText = span.tags[0].style.cssText;
        for (const [name, pixels] of Object.entries(place)) node.style[name] = `${pixels}px`;
        nodes.push(node);
        return node;
      };
      for (const { left, top, width, height } of boxes) {
        add("wash", { left, top, width, height });
        add("underline", { left, top: top + height - 2 + (lane % LANES) * LANE_HEIGHT, width });
      }
      if (boxes.length) {
        item.tags = add("tags", { left: boxes[0].left, top: boxes[0].top - TAG_HEIGHT });
        item.tags.append(...span.tags.map((tag) => tag.cloneNode(true)));
      }
    }
    this.layer.replaceChildren(fragment);
    this.#spreadTags(origin.width);
  }

  /** Move tags that would cover each other along their line, and keep them on the sheet. */
  #spreadTags(sheetWidth) {
    const tags = this.#drawn.filter((item) => item.tags).map(({ tags: node, boxes: [box] }) => ({ node, left: box.left, top: Math.round(box.top), width: node.offsetWidth + 3 }));
    for (const line of Map.groupBy(tags, (tag) => tag.top).values()) {
      line.sort((a, b) => a.left - b.left);
      let edge = 0;
      for (const tag of line) edge = (tag.left = Math.max(tag.left, edge)) + tag.width;
      edge = sheetWidth + 16;
      for (const tag of line.reverse()) edge = tag.left = Math.max(Math.min(tag.left, edge - tag.width), 0);
    }
    for (const { node, left } of tags) node.style.left = `${left}px`;
  }

  /** Give a class to one span's marks, and take it from all others. */
  single(className, span) {
    for (const node of this.layer.querySelectorAll(`.${className}`)) node.classList.remove(className);
    for (const node of this.#find(span)?.nodes ?? []) node.classList.add(className);
  }

  reveal(span) {
    const [first] = this.#find(span)?.nodes ?? [];
    if (!first) return;
    const [box, view] = [first, this.layer.closest("#reader")].map((node) => node.getBoundingClientRect());
    if (box.bottom < view.top || box.top > view.bottom) first.scrollIntoView({ block: "center" });
  }

  #find(span) {
    return this.#drawn.find((item) => same(item.span, span));
  }

  /** The span under the pointer: the one whose tag it is on, else the shortest. */
  at({ target, clientX, clientY }) {
    const origin = this.layer.parentNode.getBoundingClientRect();
    const [x, y] = [clientX - origin.left, clientY - origin.top];
    const hits = (box) => x >= box.left && x <= box.left + box.width && y >= box.top && y <= box.top + box.height + LANES * LANE_HEIGHT;
    return (this.#drawn.find((item) => item.tags?.contains(target)) ?? this.#drawn.find((item) => item.boxes.some(hits)))?.span;
  }
}
