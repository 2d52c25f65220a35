// Which controls the user has changed since the server made the page.

export const isTicked = (control) => control.type === "checkbox" || control.type === "radio";

// The report's own controls, and those that wait for a button, are not among them.
export const controls = () =>
  Array.from(document.querySelectorAll("#page :is(input, select, textarea)[id][name]:not([type=file], [data-batch] *)"));

export function isChanged(control) {
  if (isTicked(control)) return control.checked !== control.defaultChecked;
  if (control.tagName !== "SELECT") return control.value !== control.defaultValue;
  return control.selectedIndex !== Math.max(Array.from(control.options).findIndex((option) => option.defaultSelected), 0);
}

// A setting that is made of several choices waits until all or none are made.
export function isWhole(control) {
  const parts = Array.from(control.closest("[data-together]")?.querySelectorAll("select") ?? []);
  return parts.every((part) => part.value) || parts.every((part) => !part.value);
}

// Return [name, value] pairs. The controls of one setting go together, and an empty value stands for no tick.
export function changedFields() {
  const changed = controls().filter((control) => isChanged(control) && isWhole(control));
  const together = changed.flatMap((control) =>
    control.type === "radio" ? [control] : Array.from(control.closest(".setting")?.querySelectorAll("input, select, textarea") ?? [control]),
  );
  return Array.from(new Set(together))
    .filter((control) => control.type !== "radio" || control.checked)
    .map((control) => [control.name, isTicked(control) && !control.checked ? "" : control.value]);
}
