// The article's text on the page. Browsers count UTF-16 units and the server counts code points:
// this module alone converts, and everything that it takes and gives is in code points.

const EDGE_SPACE = /^[\s\u200b]+$/u;
// PTC's spans never start or end with these, and the model has learned from spans like them.
const EDGE_SPACE_OR_STOP = /^[\s\u200b.,:;]+$/u;
const graphemes = new Intl.Segmenter("en", { granularity: "grapheme" });
const words = new Intl.Segmenter("en", { granularity: "word" });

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
  #astral; // where each character of two units starts
  #lines = []; // a text node for each, with the unit that it starts at

  /** Set the text once, a block for each line. Nothing in it is touched afterwards. */
  constructor(element, text) {
    this.element = element;
    this.text = text;
    this.#astral = [...text.matchAll(/[\u{10000}-\u{10ffff}]/gu)].map((match) => match.index);
    const blocks = document.createDocumentFragment();
    for (const { 0: line, index } of text.matchAll(/[^\n]*\n|[^\n]+/g)) {
      const block = blocks.appendChild(document.createElement("p"));
      block.dir = "auto";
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

  /** The span that a selection means: trimmed, and grown to whole words or whole visible characters. */
  spanOf(range, { byCharacter }) {
    let start = this.#unitAt(range.startContainer, range.startOffset);
    let end = this.#unitAt(range.endContainer, range.endOffset);
    const visible = graphemes.segment(this.text);
    const stop = (segment) => segment.index + segment.segment.length;
    const loose = byCharacter ? EDGE_SPACE : EDGE_SPACE_OR_STOP;
    while (start < end && loose.test(visible.containing(start).segment)) start = stop(visible.containing(start));
    while (start < end && loose.test(visible.containing(end - 1).segment)) end = visible.containing(end - 1).index;
    if (start >= end) return null;

    const units = byCharacter ? visible : words.segment(this.text);
    return { start: this.#toPoint(units.containing(start).index), end: this.#toPoint(stop(units.containing(end - 1))) };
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
      found.push(...[...range.getClientRects()].filter((box) => box.width > 0));
    }
    return found;
  }
}
