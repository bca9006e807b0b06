// What a key press is called, whatever the keyboard's layout. The editor and the review page know keys by these names.

/**
 * What the keys other than letters give on a US layout, without and with Shift, by `KeyboardEvent.code`.
 * @type {Record<string, string>}
 */
const US_LAYOUT = {
  Digit1: "1!", Digit2: "2@", Digit3: "3#", Digit4: "4$", Digit5: "5%", Digit6: "6^", Digit7: "7&", Digit8: "8*", Digit9: "9(", Digit0: "0)",
  Backquote: "`~", Minus: "-_", Equal: "=+", BracketLeft: "[{", BracketRight: "]}", Backslash: "\\|",
  Semicolon: ";:", Quote: "'\"", Comma: ",<", Period: ".>", Slash: "/?",
};
const ASCII = /^[ -~]$/;
const NAMED = /^(?!Dead$|Process$|Unidentified$)[A-Z][A-Za-z0-9]+$/; // such as Enter
const OTHER_SCRIPT = /(?!\p{Script=Latin})[\p{L}\p{M}]/u;
// Russian, Hebrew, Greek, Bulgarian and Arabic layouts have a few ASCII marks too, at these places.
const DISPLACED = new Set(["Slash .", "Slash ,", "KeyQ /", "KeyQ ;", "KeyQ ,", "KeyW '", "KeyZ ~", "Quote ,", "Backquote ;", "BracketLeft ]", "BracketRight ["]);

/** Whether the layout has no Latin letters, as far as the last letter key has shown. */
let isOtherScript = false;

/**
 * Whether a key counts for its place on a US layout, and not for the character that it gives.
 * @param {KeyboardEvent} event
 */
function goesByPlace({ key, code, shiftKey }) {
  if (!ASCII.test(key)) return true;
  if (/[a-z0-9]/i.test(key)) return false;
  if (code.startsWith("Digit")) return !shiftKey; // AZERTY has marks there, and its numbers need Shift
  if (code === "Slash" && !isOtherScript && navigator.languages.some((tag) => /^(tr|az)\b/.test(tag))) return false; // their full stop is there too
  return DISPLACED.has(`${code} ${key}`) || (isOtherScript && !shiftKey);
}

/**
 * A key's character in lower case, or its name.
 * @param {KeyboardEvent} event
 */
function characterOf(event) {
  const { key, code, shiftKey } = event;
  if (NAMED.test(key)) return key;
  const letter = /^Key([A-Z])$/.exec(code)?.[1];
  if (letter && !shiftKey && !event.altKey && /[\p{L}\p{M}]/u.test(key)) isOtherScript = OTHER_SCRIPT.test(key);
  const atPlace = letter ?? US_LAYOUT[code]?.[Number(shiftKey)];
  return (atPlace && goesByPlace(event) ? atPlace : key).toLowerCase();
}

/**
 * Such as “a”, “3”, “Escape”, “Shift+Enter” or “Mod+z”, where Mod is Ctrl or ⌘. Empty for what belongs to the browser.
 * @param {KeyboardEvent} event
 */
export function keyName(event) {
  const isThirdLevel = event.getModifierState("AltGraph") || (event.altKey && /^[[\]]$/.test(event.key)); // how many layouts type brackets
  if (isThirdLevel) return event.key.length === 1 ? event.key.toLowerCase() : event.key;
  if (event.altKey) return "";
  const key = characterOf(event);
  if (event.ctrlKey || event.metaKey) return key === "z" && event.shiftKey ? "Mod+y" : `Mod+${key}`;
  return key === "Enter" && event.shiftKey ? "Shift+Enter" : key;
}
