// The status view: unfinished scans and documents, retries, and files dropped on the page.

import { Refusal, get, post, request, why } from "./api.js";
import { $, element, say, sleep } from "./dom.js";
import { capital, counted } from "./wording.js";

const OPEN_POLL_MS = 2000;
const CLOSED_POLL_MS = 30_000;
const dialog = $("#status");
let drawn = "";
let asked = -Infinity;

function report(text) {
  const line = element("p", {}, text);
  $("#reports").prepend(line);
  return line;
}

async function retry({ kind, name }, button) {
  button.disabled = true;
  try {
    report(`Trying again: ${(await post("/api/status/retry", { kind, name })).join(", ")}`);
  } catch (error) {
    report(`${name} was not tried again: ${why(error)}.`);
  }
  drawn = "";
  await refresh();
}

function row(one) {
  const made = element(
    "li", {}, element("b", {}, one.name),
    element("small", {}, `${capital(one.kind)} · ${one.state}: ${one.reason}`),
  );
  if (one.state !== "set aside") return made;
  const button = element("button", { ariaLabel: `Try again: ${one.name}` }, "Try again");
  button.onclick = (event) => event.detail < 2 && retry(one, button);
  made.append(button);
  return made;
}

function draw(status) {
  if (drawn === (drawn = JSON.stringify(status))) return;
  const { rows, more, today } = status;
  const aside = rows.filter((one) => one.state === "set aside").length;
  $("#drop").hidden = !status.has_inbox;
  say("#set-aside", aside && `${aside} set aside`);
  say("#today", `Today: ${["stack", "page", "document"].map((noun) => counted(today[`${noun}s`], noun)).join(", ")}`);
  $("#unfinished").replaceChildren(...rows.map(row));
  say("#rest", rows.length ? more && `And ${more} more.` : "Nothing is waiting, held or set aside.");
}

/** Resolves to false if this server has no status view. */
async function refresh() {
  asked = performance.now();
  try {
    draw(await get("/api/status"));
    say("#status-fault", "");
  } catch (error) {
    say("#status-fault", `This list may be out of date: ${why(error)}.`);
    if (!(error instanceof Refusal)) return true;
    if (error.status === 404) return false;
  }
  $("#open-status").hidden = false;
  return true;
}

function open() {
  if (!dialog.open) dialog.showModal();
  refresh();
}

async function scan(files) {
  open();
  const lines = files.map((file) => report(`Sending ${file.name}…`));
  for (const [index, file] of files.entries()) {
    try {
      const sent = await request(`/api/inbox?${new URLSearchParams({ name: file.name })}`, { method: "PUT", body: file });
      lines[index].textContent = `${await sent.json()} is in the inbox.`;
    } catch (error) {
      const outcome = error instanceof Refusal ? "was not taken" : "may not have arrived";
      lines[index].textContent = `${file.name} ${outcome}: ${why(error)}.`;
    }
  }
  await refresh();
}

$("#open-status").onclick = open;
$("#drop input").onchange = ({ target }) => {
  scan([...target.files]);
  target.value = "";
};
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault(); // The browser would leave this page for the file.
  const files = [...event.dataTransfer.files];
  if (files.length && !$("#drop").hidden) scan(files);
});

for (;;) {
  const isDue = dialog.open || !drawn || performance.now() - asked > CLOSED_POLL_MS;
  if (isDue && !(await refresh())) break;
  await sleep(OPEN_POLL_MS);
}
