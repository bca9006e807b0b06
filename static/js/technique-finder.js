// Finding a technique by typing its name, for those that have no key and for keys that one has forgotten.

/**
 * A name's words, without their case and accents.
 * @param {string} name
 */
const wordsOf = (name) => name.normalize("NFD").replaceAll(/\p{M}/gu, "").toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];

/**
 * How well a technique's names match what was typed: lower is better, and Infinity is not at all.
 * @param {string[]} names its own first, and then its other names
 * @param {string} typed
 */
export function distance(names, typed) {
  const wanted = wordsOf(typed);
  const scores = names.map(wordsOf).map((words, index) => {
    const [whole, start] = [words.join(""), wanted.join("")];
    const tests = [whole === start, whole.startsWith(start), wanted.every((part) => words.some((word) => word.startsWith(part))), whole.includes(start)];
    return tests.includes(true) ? tests.indexOf(true) + (index ? 2.5 : 0) : Infinity;
  });
  return Math.min(...scores);
}

/**
 * Open a dialog at once, so that what is typed next goes into it. Enter takes the first match, and the arrows another.
 * @param {HTMLElement[]} sources elements with `data-technique`, and in `data-names` its names, one on each line
 * @param {(id: string) => void} choose
 */
export function findTechnique(sources, choose) {
  const dialog = Object.assign(document.createElement("dialog"), { className: "finder", ariaLabel: "Find a technique" });
  const field = Object.assign(document.createElement("input"), { placeholder: "Type a technique’s name", ariaLabel: "A technique’s name", role: "combobox", ariaExpanded: "true", autocomplete: "off" });
  const list = Object.assign(document.createElement("div"), { id: "found-techniques", role: "listbox", ariaLabel: "Techniques", tabIndex: 0 });
  const options = sources.map(({ dataset, style }, index) => {
    const names = (dataset.names ?? "").split("\n");
    const element = Object.assign(document.createElement("div"), { id: `found-${index}`, role: "option", dir: "auto", textContent: names[0] });
    const take = () => {
      dialog.close();
      choose(dataset.technique ?? "");
    };
    element.style.cssText = style.cssText;
    element.addEventListener("click", take);
    return { names, element, take };
  });
  let [found, place] = [options, 0];

  function show() {
    list.replaceChildren(...(found.length ? found.map(({ element }) => element) : ["No technique has such a name."]));
    found.forEach(({ element }, index) => (element.ariaSelected = String(index === place)));
    found[place]?.element.scrollIntoView({ block: "nearest" });
    field.setAttribute("aria-activedescendant", found[place]?.element.id ?? "");
  }

  field.setAttribute("aria-controls", list.id);
  field.addEventListener("input", () => {
    const scored = options.map((option) => ({ option, score: distance(option.names, field.value) }));
    found = scored.filter(({ score }) => score < Infinity).toSorted((a, b) => a.score - b.score).map(({ option }) => option);
    place = 0;
    show();
  });
  dialog.addEventListener("keydown", (event) => {
    event.stopPropagation();
    if (event.isComposing || !["Enter", "ArrowDown", "ArrowUp"].includes(event.key)) return;
    event.preventDefault();
    if (event.key === "Enter") return found[place]?.take();
    place = (place + (event.key === "ArrowDown" ? 1 : found.length - 1)) % (found.length || 1);
    show();
  });
  dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());
  dialog.addEventListener("close", () => dialog.remove());
  dialog.append(field, list);
  document.body.append(dialog);
  dialog.showModal();
  show();
}
