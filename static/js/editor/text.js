// The article's text on the page. Browsers count UTF-16 units and the server counts code points:
// this module alone converts, and everything that it takes and gives is in code points.

const EDGE_SPACE = /^[\s\u200b]+$/u;
// PTC's spans never start or end with a comma, a colon or a full stop, and the model has learned from spans like them.
const EDGE_SPACE_OR_STOP = /^[[\s\u200b\p{Terminal_Punctuation}·՝]--[!?‼‽⁇⁈⁉！？﹖﹗؟፧]]+$/v;
const RIGHT_TO_LEFT = /[\p{Script=Arabic}\p{Script=Hebrew}\p{Script=Syriac}\p{Script=Thaana}\p{Script=Nko}]/u;
// What a caret steps over: the segments of each size that have something in them.
const UNITS = {
  character: { granularity: "grapheme", counts: /[^\s\u200b]/u },
  word: { granularity: "word", counts: /[\p{L}\p{N}\p{Extended_Pictographic}\p{Regional_Indicator}]/u },
  sentence: { granularity: "sentence", counts: /[^\s\u200b]/u },
};

const stop = (segment) => segment.index + segment.segment.length;

/** The number of leading items that pass a test which holds for a prefix of them. */
function countWhile(length, test) {
  let low = 0;
  for (let high = length; low < high; ) {
    const middle = (low + high) >> 1;
    if (test(middle)) low = middle + 1;
    else high = middle;
  }
  return low;
}

export class ArticleText {
  #segments = {};
  #astral; // where each character of two units starts
  #lines = []; // a text node for each, with the unit that it starts at

  /** Set the text once, a block for each line. Nothing in it is touched afterwards. */
  constructor(element, text) {
    this.element = element;
    this.text = text;
    this.isRightToLeft = element.dir === "rtl";
    this.#astral = [...text.matchAll(/[\u{10000}-\u{10ffff}]/gu)].map((match) => match.index);
    this.length = text.length - this.#astral.length;
    const blocks = document.createDocumentFragment();
    for (const { 0: line, index } of text.matchAll(/[^\n]*\n|[^\n]+/g)) {
      const block = blocks.appendChild(document.createElement("p"));
      block.dir = element.dir || "auto";
      block.classList.toggle("blank", !line.trim());
      this.#lines.push({ node: block.appendChild(new Text(line)), start: index });
    }
    if (/^[^\n]{1,200}\n\s*\n\s*\S/.test(text) && !blocks.firstChild.matches(".blank")) blocks.firstChild.className = "headline";
    element.append(blocks);
  }

  #toPoint(unit) {
    return unit - countWhile(this.#astral.length, (i) => this.#astral[i] < unit);
  }

  #toUnit(point) {
    return point + countWhile(this.#astral.length, (i) => this.#astral[i] - i < point);
  }

  /** A place in the page as a unit of the text. Places outside the text count as its nearer end. */
  #unitAt(node, offset) {
    const before = new Range();
    before.selectNodeContents(this.element);
    const side = before.comparePoint(node, offset);
    if (side) return side < 0 ? 0 : this.text.length;
    before.setEnd(node, offset);
    return before.toString().length;
  }

  quote({ start, end }) {
    return this.text.slice(this.#toUnit(start), this.#toUnit(end));
  }

  #segmentAt(size, unit) {
    this.#segments[size] ??= new Intl.Segmenter(this.element.lang || "en", UNITS[size]).segment(this.text);
    return this.#segments[size].containing(unit);
  }

  /** The text node and the offset in it of a unit. */
  #place(unit) {
    const { node, start } = this.#lines[countWhile(this.#lines.length, (i) => this.#lines[i].start <= unit) - 1];
    return [node, unit - start];
  }

  /** What the browser's selection covers of the text, as it is. Firefox may split it into several ranges. */
  selection() {
    const { anchorNode, anchorOffset, focusNode, focusOffset, rangeCount } = getSelection();
    if (!rangeCount) return null;
    const [anchor, focus] = [this.#unitAt(anchorNode, anchorOffset), this.#unitAt(focusNode, focusOffset)].map((unit) => this.#toPoint(unit));
    return anchor === focus ? null : { start: Math.min(anchor, focus), end: Math.max(anchor, focus) };
  }

  select(anchor, focus) {
    getSelection().setBaseAndExtent(...this.#place(this.#toUnit(anchor)), ...this.#place(this.#toUnit(focus)));
  }

  /** The offset nearest to a place on the screen, or null where that is not over the text. */
  offsetAt(x, y) {
    const position = document.caretPositionFromPoint?.(x, y) ?? document.caretRangeFromPoint?.(x, y);
    const node = position?.offsetNode ?? position?.startContainer;
    return node && this.element.contains(node) ? this.#toPoint(this.#unitAt(node, position.offset ?? position.startOffset)) : null;
  }

  /** The span that a stretch of text means: trimmed, and grown to whole words or whole visible characters. */
  snap(stretch, { byCharacter }) {
    let [start, end] = [this.#toUnit(stretch.start), this.#toUnit(stretch.end)];
    const visible = (unit) => this.#segmentAt("character", unit);
    const loose = byCharacter ? EDGE_SPACE : EDGE_SPACE_OR_STOP;
    while (start < end && loose.test(visible(start).segment)) start = stop(visible(start));
    while (start < end && loose.test(visible(end - 1).segment)) end = visible(end - 1).index;
    if (start >= end) return null;
    for (const size of byCharacter ? ["character"] : ["word", "character"]) {
      [start, end] = [this.#segmentAt(size, start).index, stop(this.#segmentAt(size, end - 1))];
    }
    return { start: this.#toPoint(start), end: this.#toPoint(end) };
  }

  /** The nearest character, word or sentence whose `edge` lies beyond an offset in a `direction` of 1 or -1. */
  beyond(offset, { size, edge, direction }) {
    let unit = direction < 0 ? this.#toUnit(offset) - 1 : Math.max(this.#toUnit(offset), 0);
    while (unit >= 0 && unit < this.text.length) {
      const segment = this.#segmentAt(size, unit);
      if (UNITS[size].counts.test(segment.segment)) {
        const found = this.snap({ start: this.#toPoint(segment.index), end: this.#toPoint(stop(segment)) }, { byCharacter: true });
        if (found && (found[edge] - offset) * direction > 0) return found;
      }
      unit = direction > 0 ? stop(segment) : segment.index - 1;
    }
    return null;
  }

  /** Where on screen the `edge` of a span is. In right-to-left text a start is on the right. */
  edgeBox(span, edge) {
    const visible = this.#segmentAt("character", this.#toUnit(span[edge]) - (edge === "end"));
    const box = visible && this.rectangles({ start: this.#toPoint(visible.index), end: this.#toPoint(stop(visible)) })[0];
    if (!box) return null;
    const isLeft = (edge === "start") !== RIGHT_TO_LEFT.test(visible.segment);
    return { left: isLeft ? box.left : box.right, top: box.top, height: box.height };
  }

  /** The stretch of the text that lies between two heights on the screen. */
  between(top, bottom) {
    const range = new Range();
    const topOf = (unit) => {
      const [node, offset] = this.#place(unit);
      range.setStart(node, offset);
      range.setEnd(node, offset + 1);
      return (range.getClientRects()[0] ?? node.parentNode.getBoundingClientRect()).top;
    };
    const [start, end] = [top, bottom].map((height) => this.#toPoint(countWhile(this.text.length, (unit) => topOf(unit) < height)));
    return { start, end };
  }

  /** The boxes that a span's characters fill on screen. */
  rectangles(span) {
    const [start, end] = [this.#toUnit(span.start), this.#toUnit(span.end)];
    const found = [];
    const range = new Range();
    const first = countWhile(this.#lines.length, (i) => this.#lines[i].start <= start) - 1;
    for (let i = first; i < this.#lines.length && this.#lines[i].start < end; i++) {
      const { node, start: offset } = this.#lines[i];
      if (node.parentNode.className === "blank") continue;
      range.setStart(node, Math.max(start - offset, 0));
      range.setEnd(node, Math.min(end - offset, node.length));
      for (const box of range.getClientRects()) {
        const last = found.at(-1);
        const touches = last && Math.abs(last.top - box.top) < 1 && Math.abs(last.right - box.left) < 1;
        if (touches) last.width = box.right - last.left;
        else if (box.width > 0) found.push(box);
      }
    }
    return found;
  }
}
