// htmx refreshes the operations page. This keeps that from disturbing its reader.

let isPressed = false;
document.addEventListener("pointerdown", () => (isPressed = true));
for (const name of ["pointerup", "pointercancel", "contextmenu"]) document.addEventListener(name, () => (isPressed = false));

document.addEventListener("htmx:beforeRequest", (event) => document.hidden && event.preventDefault());

document.addEventListener("htmx:afterRequest", ({ detail }) => {
  if ([403, 404].includes(detail.xhr.status)) location.reload(); // its reader is no longer an admin
  document.getElementById("stale").hidden = Boolean(detail.successful);
});

// A section stays if it has not changed, if a click on it is under way, or if someone is copying from it.
document.addEventListener("htmx:oobBeforeSwap", ({ detail }) => {
  const selection = getSelection();
  const isCopying = !selection.isCollapsed && selection.containsNode(detail.target, true);
  detail.shouldSwap = !isPressed && !isCopying && detail.target.innerHTML !== detail.fragment.firstElementChild.innerHTML;
});
