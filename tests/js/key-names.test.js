// A key has the same name on every layout.

import assert from "node:assert/strict";
import { test } from "node:test";

import { keyName } from "../../static/js/key-names.js";

/** Each press is the key's place, what it gives, its expected name, and the modifiers that are held. */
const LAYOUTS = {
  US: [["KeyA", "a", "a"], ["KeyG", "G", "g", "shift"], ["Slash", "?", "?", "shift"], ["Numpad1", "1", "1"], ["Enter", "Enter", "Shift+Enter", "shift"], ["KeyD", "d", "", "alt"]],
  Russian: [["Slash", ".", "/"], ["KeyL", "д", "l"], ["KeyZ", "я", "Mod+z", "ctrl"], ["KeyZ", "Я", "Mod+y", "ctrl shift"], ["Period", "ю", "."], ["Semicolon", "Ж", ":", "shift"], ["Backquote", "ё", "`"], ["Digit7", "?", "?", "shift"], ["Minus", "_", "_", "shift"]],
  Arabic: [["KeyB", "لا", "b"], ["Digit2", "٢", "2"], ["KeyZ", "~", "Mod+y", "ctrl shift"], ["Slash", "؟", "?", "shift"], ["Quote", "ط", "'"]],
  Hebrew: [["KeyQ", "/", "q"], ["KeyW", "'", "w"], ["Quote", ",", "'"], ["BracketLeft", "]", "["], ["KeyG", "G", "g", "shift"]],
  Greek: [["KeyQ", ";", "q"], ["Semicolon", "Dead", ";"], ["KeyW", "ς", "w"]],
  Bulgarian: [["KeyA", "ь", "a"], ["Equal", ".", "="], ["Backslash", "(", "\\"]],
  AZERTY: [["KeyQ", "a", "a"], ["Digit1", "&", "1"], ["Digit2", "é", "2"], ["Digit1", "1", "1", "shift"], ["KeyM", ",", ","], ["KeyW", "z", "Mod+z", "ctrl"], ["Digit5", "[", "[", "AltGraph"]],
  German: [["KeyY", "z", "z"], ["Slash", "-", "-"], ["Digit7", "/", "/", "shift"], ["Digit5", "[", "[", "alt"]],
  Polish: [["KeyL", "ł", "ł", "AltGraph"]],
  Dvorak: [["KeyS", "o", "o"], ["KeyQ", "'", "'"], ["KeyE", ".", "."]],
};

for (const [layout, presses] of Object.entries(LAYOUTS)) {
  test(`the keys of a ${layout} layout`, () => {
    const names = presses.map(([code, key, , held = ""]) => {
      const [shiftKey, ctrlKey, altKey] = ["shift", "ctrl", "alt"].map((name) => held.split(" ").includes(name));
      return keyName({ code, key, shiftKey, ctrlKey, altKey, getModifierState: (name) => held === name });
    });
    assert.deepEqual(names, presses.map(([, , name]) => name));
  });
}
