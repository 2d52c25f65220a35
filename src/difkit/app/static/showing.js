// Put a new page in the place of the old, keeping the user's place in it.

import { controls, isChanged, isTicked } from "./fields.js";

// A click is lost if its button is replaced between the press and the release.
let released = Promise.resolve();
document.addEventListener("pointerdown", ({ target }) => {
  if (target.closest("select")) return;
  released = new Promise((resolve) => {
    for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => setTimeout(resolve), { once: true });
  });
});

// `sent` are the changes that the new page knows of. Any made since are carried over.
export async function show(html, sent) {
  const fresh = new DOMParser().parseFromString(html, "text/html");
  await released;
  const [old, page] = [document, fresh].map((owner) => owner.getElementById("page"));
  const restore = old.dataset.page === page.dataset.page ? remember(old, sent) : arrive;
  document.title = fresh.title;
  old.replaceWith(page);
  difkitReport.start();
  foldIfNarrow();
  restore();
  const said = Array.from(page.querySelectorAll("[data-announce]"), (element) => element.textContent);
  document.getElementById("announced").textContent = said.join(" ");
}

// On a narrow screen the settings would push the result out of sight.
export function foldIfNarrow() {
  if (matchMedia("(max-width: 820px)").matches) document.getElementById("fold-side-result")?.removeAttribute("open");
}

function arrive() {
  scrollTo(0, 0);
  const heading = document.querySelector("h1");
  heading.tabIndex = -1;
  heading.focus({ preventScroll: true });
}

function remember(old, sent) {
  const find = (element) => document.getElementById(element.id);
  const wasSent = (control) => sent.some(([name, value]) => name === control.name && value === control.value);
  const typed = controls().filter((control) => !isTicked(control) && isChanged(control) && !wasSent(control));
  const waiting = Array.from(old.querySelectorAll("[data-batch] [id]:is(input, select)"));
  const folds = Array.from(old.querySelectorAll("details[id]"));
  const scrolled = Array.from(old.querySelectorAll("#side, .scroll[id]"), (box) => [box, box.scrollLeft, box.scrollTop]);
  const focused = document.activeElement;
  const [top, y] = [focused.getBoundingClientRect().top, scrollY];
  return () => {
    for (const control of [...typed, ...waiting]) if (find(control)?.name === control.name) find(control).value = control.value;
    for (const fold of folds) find(fold)?.toggleAttribute("open", fold.open);
    for (const [box, left, down] of scrolled) find(box)?.scrollTo(left, down);
    scrollTo(0, y);
    const again = find(focused);
    if (!again || again.name !== focused.name) return;
    again.focus({ preventScroll: true });
    if (typeof focused.selectionStart === "number") again.setSelectionRange?.(focused.selectionStart, focused.selectionEnd);
    scrollBy(0, again.getBoundingClientRect().top - top);
  };
}
