// Offsets: the page must count code points, as the server does, whatever the browser counts.

import assert from "node:assert/strict";
import { test } from "node:test";

import * as fc from "fast-check";

import "./page.js";
import { ArticleText } from "../../static/js/editor/text.js";

const FAMILY = "👩‍👩‍👧"; // five code points, eight units
const PIECES = ["vile", "plan", " ", "\u00a0", "\u200b", "\n", "\r\n", ".", ", ", "🔥", "𝒜", FAMILY, "🇺🇦", "e\u0301", "שקר", "<b>"];

const pointsOf = (string) => Array.from(string);
const texts = fc.array(fc.constantFrom(...PIECES), { minLength: 1, maxLength: 25 }).map((pieces) => pieces.join(""));
const stretches = texts.chain((string) =>
  fc
    .uniqueArray(fc.nat(pointsOf(string).length), { minLength: 2, maxLength: 2 })
    .map((ends) => [string, { start: Math.min(...ends), end: Math.max(...ends) }]),
);

function show(string) {
  document.body.innerHTML = "<h1>Before</h1><div></div><footer>After</footer>";
  return new ArticleText(document.querySelector("div"), string);
}

function snapped(string, part, byCharacter = false) {
  const [text, start] = [show(string), pointsOf(string.slice(0, string.indexOf(part))).length];
  const span = text.snap({ start, end: start + pointsOf(part).length }, { byCharacter });
  return span && text.quote(span);
}

test("the page holds the text exactly, and a quote is cut at code points", () => {
  fc.assert(
    fc.property(stretches, ([string, span]) => {
      const text = show(string);
      assert.equal(text.element.textContent, string);
      assert.equal(text.element.querySelector("b"), null);
      assert.equal(text.length, pointsOf(string).length);
      assert.equal(text.quote(span), pointsOf(string).slice(span.start, span.end).join(""));
    }),
  );
});

test("a selection in either direction covers its quote and is read back as the same offsets", () => {
  fc.assert(
    fc.property(stretches, fc.boolean(), ([string, span], isBackwards) => {
      const text = show(string);
      if (isBackwards) text.select(span.end, span.start);
      else text.select(span.start, span.end);
      assert.equal(getSelection().toString(), pointsOf(string).slice(span.start, span.end).join(""));
      assert.deepEqual(text.selection(), span);
    }),
  );
});

test("a selection that reaches outside the text stops at its ends", () => {
  const text = show("🔥 A plan\nMore");
  const [before, line, after] = ["h1", "p", "footer"].map((tag) => document.querySelector(tag).firstChild);
  getSelection().setBaseAndExtent(before, 2, line, 4);
  assert.deepEqual(text.selection(), { start: 0, end: 3 });
  getSelection().setBaseAndExtent(after, 2, line, 5);
  assert.deepEqual(text.selection(), { start: 4, end: 13 });
  getSelection().setBaseAndExtent(before, 0, before, 4);
  assert.equal(text.selection(), null);
  getSelection().removeAllRanges();
  assert.equal(text.selection(), null);
});

test("a stretch grows to whole words, and loses the space and stops at its edges", () => {
  assert.equal(snapped("🔥 A vile plan, they say.", "le pl"), "vile plan");
  assert.equal(snapped("🔥 A vile plan, they say.", " plan, "), "plan");
  assert.equal(snapped("Is it a plan? No.", "plan? "), "plan?");
  assert.equal(snapped("A plan.\u00a0\u200b\nMore", ".\u00a0\u200b\n"), null);
});

test("by character, a stretch keeps its stops and grows only to what shows as one character", () => {
  assert.equal(snapped("A vile plan, they say.", "an, ", true), "an,");
  assert.equal(snapped(`The ${FAMILY} left`, "👧", true), FAMILY);
  assert.equal(snapped("A cafe\u0301 owner", "fe", true), "fe\u0301");
});

test("a snapped span splits no visible character, and snapping it again changes nothing", () => {
  fc.assert(
    fc.property(stretches, fc.boolean(), ([string, stretch], byCharacter) => {
      const text = show(string);
      const span = text.snap(stretch, { byCharacter });
      fc.pre(span !== null);
      const starts = [...new Intl.Segmenter("en").segment(string)].map(({ index }) => pointsOf(string.slice(0, index)).length);
      assert.ok(starts.includes(span.start) && [...starts, text.length].includes(span.end));
      assert.ok(span.start < stretch.end && stretch.start < span.end);
      assert.deepEqual(text.snap(span, { byCharacter }), span);
    }),
  );
});

for (const [size, string, expected] of [
  ["character", `a ${FAMILY}\ne\u0301.`, ["a", FAMILY, "e\u0301", "."]],
  ["word", "🔥 A vile, 𝒜 plan…\n\nשקר!", ["🔥", "A", "vile", "𝒜", "plan", "שקר"]],
  ["sentence", "🔥 A plan\n\nThey lied. Why?\n", ["🔥 A plan", "They lied.", "Why?"]],
]) {
  test(`the caret visits every ${size} once in each direction`, () => {
    const text = show(string);
    function walk(offset, edge, direction) {
      const next = text.beyond(offset, { size, edge, direction });
      return next ? [text.quote(next), ...walk(next[edge], edge, direction)] : [];
    }
    assert.deepEqual(walk(0, "end", 1), expected);
    assert.deepEqual(walk(text.length, "start", -1), expected.toReversed());
  });
}

test("commas and full stops leave a span's edges in every script, and question marks stay", () => {
  const trimmed = ["，骗子。", "،كذب؛", "झूठ।", "骗子？", "كذب؟"].map((string) => {
    const text = new ArticleText(document.createElement("div"), string);
    return text.quote(text.snap({ start: 0, end: text.length }, { byCharacter: false }));
  });
  assert.deepEqual(trimmed, ["骗子", "كذب", "झूठ", "骗子？", "كذب؟"]);
});
