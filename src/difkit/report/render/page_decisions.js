// The committee's decisions: those that the report came with, under the changes that this browser keeps.

let review = null;
let changes = { rows: {}, downloaded: true };
let storable = true;

function loadChanges() {
  try {
    changes = JSON.parse(localStorage.getItem(review.key)) ?? { rows: {}, downloaded: true };
  } catch {
    storable = false;
  }
}

function storeChanges() {
  try {
    localStorage.setItem(review.key, JSON.stringify(changes));
  } catch {
    storable = false;
  }
}

function startReview() {
  const bar = document.querySelector(".difkit .review");
  review = bar && JSON.parse(bar.dataset.review);
  if (review) loadChanges();
}

function rowOf(address) {
  const changed = changes.rows[address];
  return changed ? { ...review.fresh[address], ...changed } : (review.rows[address] ?? review.fresh[address]);
}

// A card is either in its place or copied into the dialog.
const addressOf = (form) => form.closest("article").id || form.closest("article").dataset.address;

function decide(form) {
  // The flags that it was decided on stay with it, since another run of the same data shares these changes.
  const { flagged_in } = review.fresh[addressOf(form)];
  changes.rows[addressOf(form)] = { decision: form.elements.decision.value, reason: form.elements.reason.value, flagged_in };
  changes.downloaded = false;
  storeChanges();
  showDecisions();
}

function showDecisions() {
  if (!review) return;
  for (const form of document.querySelectorAll(".difkit .choice")) {
    const { decision, reason } = rowOf(addressOf(form));
    for (const box of form.elements.decision) box.checked = box.value === decision;
    if (form.elements.reason.value !== reason) form.elements.reason.value = reason;
    form.querySelector(".paper span").textContent = (decision || review.undecided) + (reason && `. ${reason}`);
  }
  for (const cell of document.querySelectorAll(".difkit [data-decision]")) {
    cell.dataset.given ??= cell.textContent;
    cell.textContent = changes.rows[cell.dataset.decision]?.decision ?? cell.dataset.given;
  }
  const flagged = Object.keys(review.fresh).filter((address) => review.fresh[address].flagged_in);
  const decided = flagged.filter((address) => rowOf(address).decision).length;
  const unsaved = storable
    ? "Changes are kept in this browser only, until you download them."
    : "This browser keeps nothing: download the changes before you leave.";
  const count = flagged.length ? `Flagged items decided: ${decided} of ${flagged.length}. ` : "";
  document.querySelector(".difkit .review output").textContent = count + (changes.downloaded ? "" : unsaved);
}

// The apostrophe keeps a spreadsheet from running text as a formula. difkit takes it off again.
const asCell = (text) => `"${text.replace(/^(?='*\s*[=+\-@])/, "'").replaceAll('"', '""')}"`;

function decisionsAsCsv() {
  const addresses = new Set([...Object.keys(review.fresh), ...Object.keys(review.rows)]);
  const rows = Array.from(addresses, rowOf);
  const names = Object.keys(rows[0]);
  const wanted = rows.filter((row) => row.decision || row.reason || row.flagged_in);
  const lines = [names, ...wanted.map((row) => names.map((name) => row[name]))];
  // The byte-order mark tells Excel that this is UTF-8.
  return "\ufeff" + lines.map((cells) => cells.map(asCell).join(",") + "\r\n").join("");
}

const changedDecisions = () => (review && Object.keys(changes.rows).length ? decisionsAsCsv() : "");

function downloadDecisions() {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([decisionsAsCsv()], { type: "text/csv" }));
  link.download = "decisions.csv";
  link.click();
  changes.downloaded = true;
  storeChanges();
  showDecisions();
}
