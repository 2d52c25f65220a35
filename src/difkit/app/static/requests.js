// Requests to the program, and the notices that say when one fails.

const SECONDS_BETWEEN_LOOKS = 3;
// A smaller upload is over before its progress could be read.
const LARGE_BYTES = 5e6;
const [stopped, refused, sending] = ["stopped", "refused", "sending"].map((id) => document.getElementById(id));

export function notify(text) {
  refused.querySelector("span").textContent = text;
  refused.hidden = !text;
}

// Return the finished request, whose response is a Blob, or null if it failed and the user has been told.
export function request(address, form) {
  const xhr = new XMLHttpRequest();
  xhr.open(form ? "POST" : "GET", address);
  xhr.responseType = "blob";
  if (form) notify("");
  if (form && Array.from(form.values()).some((value) => value.size > LARGE_BYTES)) showUpload(xhr);
  xhr.send(form);
  return new Promise((resolve) => {
    xhr.onload = async () => {
      if (xhr.status >= 400) notify(await xhr.response.text());
      resolve(xhr.status < 400 ? xhr : null);
    };
    xhr.onabort = () => resolve(null);
    xhr.onerror = async () => {
      if (await isAlive()) notify("That did not reach difkit. If it was a file, close it in other programs and try again.");
      resolve(null);
    };
  });
}

function showUpload(xhr) {
  sending.hidden = false;
  sending.querySelector("button").onclick = () => xhr.abort();
  xhr.upload.onprogress = ({ loaded, total }) => (sending.querySelector("progress").value = loaded / total);
  xhr.onloadend = () => (sending.hidden = true);
}

async function isAlive() {
  const alive = await fetch(document.body.dataset.alive).then((answer) => answer.ok, () => false);
  stopped.hidden = alive;
  return alive;
}

export function watchProgram() {
  setInterval(isAlive, SECONDS_BETWEEN_LOOKS * 1000);
  refused.querySelector("button").onclick = () => notify("");
}
