// Whatever comes from the server goes into the page as text, never as markup.
const $ = (selector) => document.querySelector(selector);
const POLL_MS = 1000;

let streams = [];
let stream = null; // The one on show.
let pages = []; // Its pages in order: { number, document, starts, missing }.
let at = 0; // The cut on show lies before this one of them.
let work = Promise.resolve();
let drawnStreams = "";
const cards = new Map(); // By document, so that a change redraws only its own.
const thumbnails = new Map();

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const picture = (number, size) => `/api/streams/${stream.id}/${number}/${size}`;
const indexOf = (number) => Math.max(pages.findIndex((page) => page.number === number), 0);

function notify(text) {
  Object.assign($("#notice"), { textContent: text, hidden: !text });
}

async function call(path, body) {
  const post = { method: "POST", headers: { "content-type": "application/json" } };
  const response = await fetch(path, body && { ...post, body: JSON.stringify(body) });
  if (!response.ok) throw Object.assign(new Error(await response.text()), { status: response.status });
  return response.json();
}

// Keys act in the order pressed. After a failure, those already pressed were meant for another view.
let failures = 0;
function queue(step) {
  const before = failures;
  work = work.then(() => before === failures && step()).catch((error) => {
    failures += 1;
    notify(error.status ? error.message : "The server does not answer.");
  });
  return work;
}

function drawStreams() {
  const drawn = JSON.stringify([streams, stream?.id]);
  if (drawn === drawnStreams) return;
  drawnStreams = drawn;
  const hadFocus = $("#streams").contains(document.activeElement);
  $("#streams").replaceChildren(...streams.map((one) => {
    const button = element(
      "button", { title: one.name, onclick: () => queue(() => open(one.id)) },
      element("b", {}, one.name),
      element("small", {}, one.closed ? counted(one.documents, "document") : "Scanning…"),
    );
    if (one.doubts) button.append(element("span", { className: "pill" }, String(one.doubts)));
    if (one.id === stream?.id) button.setAttribute("aria-current", "true");
    return button;
  }));
  if (hadFocus) $("#streams [aria-current]")?.focus();
}

// Pictures are made only for documents near the window, which keeps long streams quick.
const nearWindow = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    if (!isIntersecting) continue;
    nearWindow.unobserve(target);
    for (const button of target.querySelectorAll("button[data-page]")) {
      const src = picture(button.dataset.page, "small");
      button.prepend(element("img", { loading: "lazy", fetchPriority: "low", alt: "", src }));
    }
  }
}, { root: $("aside"), rootMargin: "400px" });

function card({ pages: numbers, missing, left_out: leftOut }) {
  const buttons = numbers.map((number) => {
    const onclick = () => queue(() => show(indexOf(number)));
    const button = element("button", { tabIndex: -1, title: `Page ${number}`, onclick }, element("span", {}, String(number)));
    if (!missing.includes(number)) button.dataset.page = number;
    thumbnails.set(number, button);
    return button;
  });
  const title = numbers.length > 1 ? `Pages ${numbers[0]}–${numbers.at(-1)}` : `Page ${numbers[0]}`;
  const made = element(
    "section", { className: "document" },
    element("h3", {}, title), element("div", { className: "thumbnails" }, ...buttons),
  );
  if (leftOut.length) made.append(element("small", {}, `Left out: ${leftOut.join(", ")}`));
  nearWindow.observe(made);
  return made;
}

function drawDocuments() {
  const wanted = new Map(stream.documents.map((one) => [`${one.id} ${one.missing}`, one]));
  for (const [key, old] of cards) {
    if (wanted.has(key)) continue;
    nearWindow.unobserve(old);
    old.remove();
    cards.delete(key);
  }
  let previous = null;
  for (const [key, one] of wanted) {
    if (!cards.has(key)) {
      cards.set(key, card(one));
      if (previous) previous.after(cards.get(key));
      else $("#documents").prepend(cards.get(key));
    }
    previous = cards.get(key);
  }
  for (const old of document.querySelectorAll(".thumbnails .doubtful")) old.classList.remove("doubtful");
  for (const number of stream.doubts) thumbnails.get(number).classList.add("doubtful");
}

function drawPage(figure, page, absent) {
  figure.firstElementChild.textContent = page ? `Page ${page.number} · document ${page.document}` : "\u00a0";
  const paper = figure.lastElementChild;
  const say = (text) => paper.replaceChildren(element("p", {}, text));
  if (!page || page.missing) return say(page ? "This page is missing or could not be read." : absent);
  const src = picture(page.number, "large");
  if (paper.querySelector("img")?.getAttribute("src") === src) return;
  const image = element("img", { src, alt: `Page ${page.number}`, fetchPriority: "high" });
  image.onerror = () => image.isConnected && say("This page is not available any more.");
  paper.replaceChildren(image);
}

function show(index, scroll = true) {
  at = Math.min(Math.max(index, 0), Math.max(pages.length - 1, 0));
  const page = pages[at];
  $("#pair").hidden = $("footer").hidden = !page;
  if (!page) return;
  const doubtful = stream.doubts.includes(page.number);
  drawPage($("#before"), pages[at - 1], "Start of the stream");
  drawPage($("#after"), page);
  $("#seam").className = `${page.starts ? "cut" : ""} ${doubtful ? "doubtful" : ""}`;
  const state = page.missing ? "is missing" : page.starts ? "starts a new document" : "continues the document";
  $("#verdict").textContent = `${doubtful ? "Not sure: page" : "Page"} ${page.number} ${state}`;
  $("#verdict").classList.toggle("doubtful", doubtful);
  $("[data-action=split]").disabled = page.missing;
  $("[data-action=join]").disabled = page.missing || at === 0;
  const undo = stream.undo ? `Undo the ${stream.undo.action} at page ${stream.undo.page}` : "";
  Object.assign($("[data-action=undo]"), { disabled: !undo, title: undo });
  for (const old of document.querySelectorAll(".thumbnails [aria-current]")) old.removeAttribute("aria-current");
  for (const one of [pages[at - 1], page]) if (one) thumbnails.get(one.number).setAttribute("aria-current", "true");
  if (scroll) thumbnails.get(page.number).scrollIntoView({ block: "nearest" });
  const next = nextDoubt(1);
  for (const one of next === null ? [] : [pages[next - 1], pages[next]]) {
    if (one && !one.missing) element("img", { src: picture(one.number, "large") });
  }
}

function nextDoubt(way) {
  const here = pages[at]?.number ?? 0;
  const doubts = way > 0 ? stream.doubts : stream.doubts.toReversed();
  const found = doubts.find((number) => (number - here) * way > 0) ?? doubts[0];
  return found === undefined ? null : indexOf(found);
}

function take(view) {
  const here = view.id === stream?.id ? pages[at]?.number : undefined;
  stream = view;
  pages = view.documents.flatMap((one, index) => {
    const first = one.pages.find((number) => !one.missing.includes(number));
    return one.pages.map((number) => (
      { number, document: index + 1, starts: number === first, missing: one.missing.includes(number) }
    ));
  });
  const counts = { documents: view.documents.length, doubts: view.doubts.length, changes: view.changes };
  Object.assign(streams.find((one) => one.id === view.id) ?? {}, counts);
  $("#name").textContent = view.name;
  $("#summary").textContent = `${counted(pages.length, "page")} in ${counted(view.documents.length, "document")}`;
  Object.assign($("#remaining"), {
    hidden: false,
    className: view.doubts.length ? "pill" : "pill done",
    textContent: view.doubts.length ? counted(view.doubts.length, "doubtful cut") : "Nothing to review",
  });
  $("#scanning").hidden = Boolean(view.closed);
  drawDocuments();
  drawStreams();
  const start = view.doubts.length ? indexOf(view.doubts[0]) : 1;
  show(here === undefined ? start : indexOf(here), here === undefined);
}

async function open(id) {
  const view = await call(`/api/streams/${id}`);
  if (id === stream?.id && view.revision !== stream.revision) notify("Someone else has changed this stream.");
  take(view);
}

async function decide(action) {
  if (!pages[at] || $(`[data-action=${action}]`).disabled) return;
  const page = action === "undo" ? stream.undo.page : pages[at].number;
  const wasDoubtful = stream.doubts.includes(page);
  notify("");
  try {
    take(await call(`/api/streams/${stream.id}`, { action, page, revision: stream.revision }));
  } catch (error) {
    if (error.status === 409) await open(stream.id);
    throw error;
  }
  show(action === "undo" || !wasDoubtful ? indexOf(page) : nextDoubt(1) ?? at);
}

function otherStream(way) {
  const next = streams[streams.findIndex((one) => one.id === stream.id) + way];
  return next && open(next.id);
}

const KEYS = {
  s: () => decide("split"),
  j: () => decide("join"),
  a: () => decide("accept"),
  u: () => decide("undo"),
  n: () => show(nextDoubt(1) ?? at),
  p: () => show(nextDoubt(-1) ?? at),
  z: () => $("#pair").classList.toggle("zoomed"),
  arrowleft: () => show(at - 1),
  arrowright: () => show(at + 1),
  home: () => show(0),
  end: () => show(pages.length),
  arrowup: () => otherStream(-1),
  arrowdown: () => otherStream(1),
};

addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (!stream || !Object.hasOwn(KEYS, key) || event.ctrlKey || event.metaKey || event.altKey) return;
  if (/^arrow(up|down)/.test(key) && event.target.closest(".paper")) return; // They scroll it.
  event.preventDefault();
  // A key that is held down must not settle cuts that nobody has seen.
  if (!(event.repeat && "sjau".includes(key))) queue(KEYS[key]);
});
for (const button of document.querySelectorAll("[data-action]")) {
  button.onclick = () => queue(() => decide(button.dataset.action));
}

async function refresh() {
  streams = await call("/api/streams");
  if ($("#notice").textContent === "The server does not answer.") notify("");
  const listed = streams.find((one) => one.id === stream?.id);
  if (!stream && streams.length) await open(streams[0].id);
  else if (listed && listed.changes !== stream.changes) await open(stream.id);
  drawStreams();
}

(async function poll() {
  await queue(refresh);
  setTimeout(poll, POLL_MS);
})();
