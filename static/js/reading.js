// The text's size and its line spacing. Each browser keeps its own, since a phone wants others than a desk.

for (const slider of document.querySelectorAll("#reading [type=range]")) {
  if (!(slider instanceof HTMLInputElement)) continue;
  const apply = () => document.documentElement.style.setProperty(`--${slider.name}`, slider.value);
  slider.value = localStorage.getItem(slider.name) ?? slider.value;
  apply();
  slider.addEventListener("input", () => {
    apply();
    document.dispatchEvent(new Event("textresized"));
    localStorage.setItem(slider.name, slider.value);
  });
}
