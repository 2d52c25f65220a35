// Sorting and filtering.

// Numbers within names count as numbers: Q2 comes before Q10.
const collator = new Intl.Collator(undefined, { numeric: true, sensitivity: "base" });

function sortRows(heading) {
  const body = heading.closest("table").tBodies[0];
  const descending = heading.getAttribute("aria-sort") === "ascending";
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
  const numeric = heading.classList.contains("n");
  const keyed = Array.from(body.rows, (row) => {
    const cell = row.cells[heading.cellIndex];
    const text = cell.dataset.v ?? cell.textContent;
    const key = numeric ? Number(text.replace("inf", "Infinity").replaceAll(",", "")) : text;
    return { row, key, empty: text === "" || text === "-" };
  });
  const order = (a, b) => (numeric ? (a > b) - (a < b) : collator.compare(a, b));
  keyed.sort((a, b) => a.empty - b.empty || (descending ? -1 : 1) * order(a.key, b.key));
  for (const { row } of keyed) body.append(row);
  heading.closest(".scroll").scrollTop = 0;
}

// A search starts where a word does, so "male" does not find "female". Chinese has no such places.
function searchFor(text) {
  const literal = text.trim().replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
  return new RegExp((/^\p{Cased}/u.test(literal) ? "(?<!\\p{Cased})" : "") + literal, "iu");
}

function filterRows(table) {
  const [controls, rows] = [table.querySelector(".controls"), table.querySelector("tbody").rows];
  const wanted = searchFor(controls.querySelector("input").value);
  const classes = controls.querySelector("select")?.value;
  const ofClass = (badge) => classes.includes(badge.textContent[0]);
  let shown = 0;
  for (const row of rows) {
    const found = Array.from(row.cells).some((cell) => wanted.test(cell.textContent));
    const hidden = !found || (Boolean(classes) && !Array.from(row.querySelectorAll(".badge")).some(ofClass));
    if (row.hidden !== hidden) row.hidden = hidden;
    shown += !hidden;
  }
  controls.classList.toggle("filtered", shown < rows.length);
  controls.querySelector("output").textContent = `${shown} of ${rows.length} rows`;
}
