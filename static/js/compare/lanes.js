// Every version's spans as bars under the text. A paragraph's lines move apart to make room for its deepest pile.

const LANE_HEIGHT = 17;

function place(node, box) {
  for (const [name, pixels] of Object.entries(box)) node.style[name] = `${pixels}px`;
}

/** Join boxes that touch, as a line's last word and the space after it do. */
function byLine(boxes) {
  const joined = [];
  for (const { left, top, width, height } of boxes) {
    const last = joined.at(-1);
    if (last?.top === top && Math.abs(last.left + last.width - left) < 1) last.width += width;
    else joined.push({ left, top, width, height });
  }
  return joined;
}

export class Lanes {
  #drawn = [];

  constructor(layer, text) {
    this.layer = layer;
    this.text = text;
  }

  /** Each mark has start, end, who, tag, style, state, and the key of its point. */
  draw(marks) {
    this.layer.replaceChildren();
    const pieces = this.#measure(marks);
    for (const piece of pieces) this.#build(piece);
    for (const piece of pieces) piece.nameWidth = piece.name.offsetWidth;
    for (const piece of pieces) piece.needs = Math.max(piece.box.width, piece.nameWidth);

    const depths = new Map();
    const edge = this.layer.offsetWidth;
    for (const line of Map.groupBy(pieces, (piece) => Math.round(piece.box.top)).values()) {
      const lanes = [];
      for (const piece of line) {
        const left = this.text.isRightToLeft ? Math.max(piece.box.left + piece.box.width - piece.needs, 0) : piece.box.left;
        piece.from = Math.min(left, Math.max(edge - piece.needs, 0));
        const isClear = (other) => other.from + other.needs + 3 <= piece.from || piece.from + piece.needs + 3 <= other.from;
        piece.lane = lanes.findIndex((lane) => lane.every(isClear));
        if (piece.lane < 0) piece.lane = lanes.push([]) - 1;
        lanes[piece.lane].push(piece);
      }
      depths.set(line[0].paragraph, Math.max(depths.get(line[0].paragraph) ?? 0, lanes.length));
    }
    for (const paragraph of this.text.element.children) {
      paragraph.style.setProperty("--room", `${(depths.get(paragraph) ?? 0) * LANE_HEIGHT}px`);
    }

    // The lines have moved, but they break where they did, so the boxes come in the same order.
    this.#measure(marks).forEach(({ box }, index) => {
      const { wash, bar, name, lane, from, needs, nameWidth } = pieces[index];
      const top = box.top + box.height + lane * LANE_HEIGHT;
      place(wash, box);
      place(bar, { left: box.left, top, width: box.width });
      place(name, { left: this.text.isRightToLeft ? from + needs - nameWidth : from, top });
    });
    this.#drawn = pieces;
  }

  #measure(marks) {
    const origin = this.layer.getBoundingClientRect();
    const ends = [...this.text.element.children].map((node) => [node, node.getBoundingClientRect().bottom]);
    return marks.flatMap((mark) =>
      byLine(this.text.rectangles(mark)).map(({ left, top, width, height }, index) => ({
        mark,
        isFirst: index === 0,
        paragraph: ends.find(([, bottom]) => top + height / 2 < bottom)?.[0],
        box: { left: left - origin.left, top: top - origin.top, width, height },
      })),
    );
  }

  #build(piece) {
    const { mark } = piece;
    const add = (kind) => {
      const node = this.layer.appendChild(document.createElement("div"));
      node.className = `${kind} ${mark.state}`;
      node.style.cssText = mark.style;
      if (mark.point) node.dataset.show = mark.point;
      return node;
    };
    piece.wash = add("wash");
    piece.bar = add("lane");
    piece.name = add("name");
    piece.name.append(Object.assign(document.createElement("b"), { textContent: mark.who }), piece.isFirst ? mark.tag : "…");
  }

  /** Set one point apart, and bring it into view. */
  select(point, view) {
    for (const node of this.layer.children) node.classList.toggle("current", node.dataset.show === point);
    const first = this.#drawn.find(({ mark }) => point && mark.point === point)?.wash;
    if (!first) return;
    const [box, frame] = [first, view].map((node) => node.getBoundingClientRect());
    if (box.top < frame.top + 40 || box.bottom > frame.bottom - 120) view.scrollTop += box.top - frame.top - frame.height / 3;
  }
}
