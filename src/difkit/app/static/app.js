// The page's events. The server makes every page; this sends it what was changed and shows its answer.

import { changedFields, controls, isChanged, isWhole } from "./fields.js";
import { notify, request, watchProgram } from "./requests.js";
import { foldIfNarrow, show } from "./showing.js";

// A keyboard steps through a list's choices, and only the last is meant.
const KEY_PAUSE_MS = 500;
const TYPED = "textarea, input:not([type])";
let latest = 0;
let waiting;
let byKey = false;
let shownAddress = location.pathname + location.search;

async function visit(address, form, { push = true } = {}) {
  clearTimeout(waiting);
  const turn = ++latest;
  const sent = form ? changedFields() : [];
  document.body.classList.add("waiting");
  const answer = await request(address, form);
  if (turn !== latest) return;
  if (answer) {
    if (push && answer.responseURL !== location.href.split("#")[0]) history.pushState(null, "", answer.responseURL);
    shownAddress = location.pathname + location.search;
    await show(await answer.response.text(), sent);
  }
  if (turn === latest) document.body.classList.remove("waiting");
  if (answer || form) followProgress(turn);
}

function send(extra = []) {
  const form = new FormData();
  for (const [name, value] of [...changedFields(), ...extra]) form.append(name, value);
  return visit(shownAddress, form);
}

async function followProgress(turn) {
  let box;
  while (turn === latest && (box = document.querySelector("[data-progress]"))) {
    const answer = await request(box.dataset.progress);
    if (!answer || turn !== latest) return;
    const { ended, task, share } = JSON.parse(await answer.response.text());
    if (ended) return visit(shownAddress, null, { push: false });
    box.querySelector("span").textContent = task;
    if (share === null) box.querySelector("progress").removeAttribute("value");
    else box.querySelector("progress").value = share;
  }
}

function upload(input, files) {
  const most = Number(document.body.dataset.mostBytes);
  const chosen = Array.from(files).slice(0, input.multiple ? undefined : 1);
  if (chosen.reduce((sum, file) => sum + file.size, 0) > most - 1e6) {
    notify(`That is past the limit of ${most / 1e9} GB. Save it as Parquet, which is far smaller, or use the command line.`);
  } else if (chosen.length) send(chosen.map((file) => [input.name, file]));
  input.value = "";
}

// A button sends its own value, and those of the controls that wait for it.
function fieldsOf(button) {
  const batch = button.closest("[data-batch]")?.querySelectorAll("input, select") ?? [];
  return [button, ...batch].map((control) => [control.name, control.value]);
}

async function download(button, address) {
  const form = new FormData();
  for (const [name, value] of fieldsOf(button)) form.append(name, value);
  form.append("decisions", difkitReport.decisions());
  button.setAttribute("aria-busy", "true");
  const answer = await request(address, form);
  button.removeAttribute("aria-busy");
  if (!answer) return;
  const link = document.createElement("a");
  link.href = URL.createObjectURL(answer.response);
  link.download = decodeURIComponent(answer.getResponseHeader("File-Name"));
  link.click();
}

document.addEventListener("click", (event) => {
  const target = event.target.closest("button, a");
  if (!target || event.ctrlKey || event.metaKey || event.shiftKey) return;
  const downloads = target.closest("[data-download]");
  if (target.matches("[data-go], [data-visit]")) event.preventDefault();
  if (target.dataset.go) send([["go", target.dataset.go]]);
  else if ("visit" in target.dataset) visit(target.href);
  else if (target.dataset.cancel) request(target.dataset.cancel, new FormData());
  else if (downloads) download(target, downloads.dataset.download);
  else if (target.matches("#page button[name]")) send(fieldsOf(target));
});

function sendSoon(control, pause = 0) {
  // A change that is taken back while it is on its way counts too.
  const counts = isChanged(control) || (document.body.matches(".waiting") && !control.matches(TYPED));
  if (!counts || !controls().includes(control) || !isWhole(control)) return;
  clearTimeout(waiting);
  if (pause) document.body.classList.add("waiting");
  // A text that lost the focus only because the page was renewed is still being typed.
  waiting = setTimeout(() => (control.isConnected || !control.matches(TYPED)) && send(), pause);
}

document.addEventListener("change", ({ target }) => {
  if (target.type === "file") upload(target, target.files);
  else if (!target.matches(TYPED)) sendSoon(target, byKey && target.type !== "checkbox" ? KEY_PAUSE_MS : 0);
});
document.addEventListener("focusout", ({ target }) => target.matches(TYPED) && sendSoon(target));
document.addEventListener("keydown", (event) => {
  byKey = true;
  // In a list, Shift with Enter starts the next line.
  if (event.key === "Enter" && !event.shiftKey && event.target.matches(TYPED) && controls().includes(event.target)) {
    event.preventDefault();
    sendSoon(event.target);
    // As in a spreadsheet, Enter leads to the cell below.
    const cells = Array.from(event.target.closest("table")?.getElementsByClassName(event.target.className) ?? []);
    cells[cells.indexOf(event.target) + 1]?.focus();
  }
});
document.addEventListener("pointerdown", () => (byKey = false));

// A file may be dropped on any button that takes one, and on the first page anywhere.
const dropTarget = ({ target }) => (target.closest?.(".upload") ?? document.querySelector("[data-drop]"))?.querySelector("input");
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  const input = dropTarget(event);
  if (input) upload(input, event.dataTransfer.files);
  else notify("Drop the file on the button that says what it is, or on the Open page to start again.");
});

addEventListener("popstate", () => {
  const address = location.pathname + location.search;
  if (address !== shownAddress) visit(address, null, { push: false });
});

foldIfNarrow();
watchProgram();
followProgress(latest);
