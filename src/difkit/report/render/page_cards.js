// An item's card opens over the page, which stays where it was. The address says which card is open.

const unpacking = new WeakMap();

// Put the compressed markup that `holder` has, if any, on the page.
function unpack(holder) {
  const packed = holder.querySelector(":scope > template[data-packed]");
  if (packed && !unpacking.has(holder)) {
    const bytes = Uint8Array.from(atob(packed.dataset.packed), (letter) => letter.charCodeAt(0));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
    const done = new Response(stream).text().then((markup) => {
      packed.outerHTML = markup;
      activate(holder);
    });
    unpacking.set(holder, done);
  }
  return unpacking.get(holder);
}

const cards = () => Array.from(document.querySelectorAll(".difkit article[id]"));

function addressedCard() {
  const wanted = location.hash.slice(1);
  return cards().find((card) => card.id === wanted);
}

async function followAddress() {
  const [dialog, card] = [document.querySelector(".difkit dialog"), addressedCard()];
  if (!card) return dialog?.close();
  await unpack(card);
  if (card !== addressedCard()) return;
  const copy = card.cloneNode(true);
  copy.removeAttribute("id");
  copy.dataset.address = card.id;
  copy.hidden = false;
  dialog.querySelector(".shown").replaceChildren(copy);
  dialog.setAttribute("aria-label", copy.querySelector("h3").textContent);
  showDecisions();
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
}

// One step of the browser's history holds all the cards that are seen in a row.
function openCard(address) {
  if (addressedCard()) history.replaceState(history.state, "", `#${address}`);
  else history.pushState({ overReport: true }, "", `#${address}`);
  followAddress();
}

function stepCard(step) {
  const all = cards();
  openCard(all.at((all.indexOf(addressedCard()) + step) % all.length).id);
}

function leaveCard() {
  if (history.state?.overReport) return history.back();
  history.replaceState(null, "", location.pathname + location.search);
  followAddress();
}
