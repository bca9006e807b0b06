// The button that makes a labelled span one of its technique's examples.

import { write } from "./editor/server.js";

document.addEventListener("click", async ({ target }) => {
  const button = target instanceof Element && target.closest("button[data-example]");
  if (!(button instanceof HTMLButtonElement)) return;
  const status = Object.assign(document.createElement("small"), { role: "status", className: "hint" });
  button.parentElement?.querySelector("small[role=status]")?.remove();
  button.after(status);
  button.disabled = true;
  const answer = await write(button.dataset.example, { label: button.value });
  status.textContent = answer.notice ?? "That was not saved, as the server did not answer. Try again.";
  button.disabled = false;
  if (answer.status === 200) button.remove();
});
