// A button with `data-copies` copies the value or the text of the element with that id.

/**
 * A page that is served over plain HTTP to another machine has no `navigator.clipboard`.
 * @param {HTMLElement} source
 */
async function copy(source) {
  if (source instanceof HTMLInputElement) source.select();
  else getSelection()?.selectAllChildren(source);
  if (!navigator.clipboard) return document.execCommand("copy");
  const written = navigator.clipboard.writeText(source instanceof HTMLInputElement ? source.value : source.innerText);
  return written.then(() => true, () => false);
}

document.addEventListener("click", async ({ target }) => {
  const button = target instanceof Element && target.closest("[data-copies]");
  const source = button && document.getElementById(button.getAttribute("data-copies") ?? "");
  if (!source) return;
  button.textContent = (await copy(source)) ? "Copied" : "Selected: copy it yourself";
  setTimeout(() => (button.textContent = "Copy"), 3000);
});
