// Gradio runs this once for each part of the page that the server writes, with `element`, `trigger` and `watch`.
const part = element.closest(".block").id;
let ticked = null;
if (/-status$/.test(part)) element.setAttribute("role", "status");
element.addEventListener("click", (event) => {
  if (!event.target.dataset.run) return;
  event.target.blur();
  trigger("select", { run: Number(event.target.dataset.run) });
});
element.addEventListener("change", (event) => {
  if (!event.target.dataset.fact) return;
  ticked = `#${event.target.id}`;
  const unticked = [...element.querySelectorAll("input[data-fact]:not(:checked)")];
  trigger("input", { unticked: unticked.map((box) => Number(box.dataset.fact)) });
});
watch("value", () => {
  // Gradio patches the old elements, and an input that was used no longer follows its attributes.
  for (const it of element.querySelectorAll("input")) [it.checked, it.value] = [it.defaultChecked, it.defaultValue];
  if (ticked) element.querySelector(ticked)?.focus({ preventScroll: true });
  else if (part === "node") element.querySelector("h2")?.focus();
  else if (/-status$/.test(part)) element.querySelector(".note")?.scrollIntoView({ block: "nearest" });
  // On a phone the answer is below the form.
  else if (innerWidth < 700) element.querySelector(".asked")?.scrollIntoView();
  ticked = null;
});
