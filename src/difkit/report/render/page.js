// The page's events. All are heard on the document, so a report can be replaced without them being lost.

function activate(part) {
  for (const controls of part.querySelectorAll(".controls")) controls.hidden = false;
  for (const table of part.querySelectorAll(".searchable")) filterRows(table);
  showDecisions();
}

function start() {
  const report = document.querySelector(".difkit.whole");
  if (!report) return;
  report.classList.add("live");
  startReview();
  activate(report);
  followAddress();
}

const actions = {
  back: leaveCard,
  previous: () => stepCard(-1),
  next: () => stepCard(1),
  download: downloadDecisions,
  print: () => print(),
};

document.addEventListener("click", (event) => {
  const within = (selector) => event.target.closest(`.difkit ${selector}`);
  const [link, button, heading] = ['a[href^="#item-"]', "[data-action]", ".searchable th[scope]"].map(within);
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    openCard(link.getAttribute("href").slice(1));
  } else if (button) actions[button.dataset.action]?.();
  else if (heading) sortRows(heading);
});

document.addEventListener("input", ({ target }) => {
  if (target.closest(".difkit .choice")) decide(target.form);
  else if (target.closest(".difkit .searchable")) filterRows(target.closest(".searchable"));
  else if (target.name === "technical") target.closest(".difkit")?.classList.toggle("technical-copy", target.checked);
});

document.addEventListener("submit", (event) => event.target.matches(".difkit .choice") && event.preventDefault());
// These two do not bubble. A dialog closes by itself on Escape.
document.addEventListener("toggle", ({ target }) => target.matches(".difkit details[open]") && unpack(target), true);
document.addEventListener("close", ({ target }) => !target.open && addressedCard() && leaveCard(), true);
addEventListener("popstate", followAddress);
addEventListener("storage", () => {
  startReview();
  showDecisions();
});

// Paper cannot be unfolded.
let folded = [];
addEventListener("beforeprint", () => {
  folded = document.querySelectorAll(".difkit details:not([open], .screen)");
  for (const details of folded) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of folded) details.open = false;
});

window.difkitReport = { start, decisions: changedDecisions };
start();
