"use strict";

// Numbers within names count as numbers: Q2 comes before Q10.
const collator = new Intl.Collator(undefined, { numeric: true, sensitivity: "base" });

function sortRows(body, heading) {
  const descending = heading.getAttribute("aria-sort") === "ascending";
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
  const numeric = heading.classList.contains("n");
  const keyed = Array.from(body.rows, (row) => {
    const cell = row.cells[heading.cellIndex];
    const text = cell.dataset.v ?? cell.textContent;
    return { row, empty: text === "", key: numeric ? Number(text.replace("inf", "Infinity")) : text };
  });
  const order = (a, b) => (numeric ? (a > b) - (a < b) : collator.compare(a, b));
  keyed.sort((a, b) => a.empty - b.empty || (descending ? -1 : 1) * order(a.key, b.key));
  for (const { row } of keyed) body.append(row);
}

function filterRows(body, controls) {
  const wanted = controls.querySelector("input").value.trim().toLowerCase();
  const classes = controls.querySelector("select");
  let shown = 0;
  for (const row of body.rows) {
    const found = Array.from(row.cells).some((cell) => cell.textContent.toLowerCase().includes(wanted));
    const graded = !classes?.value || classes.value.includes(row.cells[classes.dataset.column].textContent);
    row.hidden = !(found && graded);
    shown += !row.hidden;
  }
  controls.classList.toggle("filtered", shown < body.rows.length);
  controls.querySelector("output").textContent = `${shown} of ${body.rows.length} rows`;
}

for (const table of document.querySelectorAll(".searchable")) {
  const body = table.querySelector("tbody");
  const controls = table.querySelector(".controls");
  controls.hidden = false;
  controls.addEventListener("input", () => filterRows(body, controls));
  filterRows(body, controls);
  for (const heading of table.querySelectorAll("th[data-column]")) {
    heading.addEventListener("click", () => sortRows(body, heading));
  }
}

// Paper cannot be unfolded.
let folded = [];
addEventListener("beforeprint", () => {
  folded = document.querySelectorAll("details:not([open])");
  for (const details of folded) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of folded) details.open = false;
});
