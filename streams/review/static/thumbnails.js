// The whole stack as thumbnails: a strip beside the cut, or the overview in which cuts are mended.

import { $, $$, element } from "./dom.js";
import { showPicture } from "./pictures.js";
import * as words from "./wording.js";

const cards = new Map(); // By what they show, so that a change redraws only its own documents.
const tiles = new Map(); // By page number.
let drawn = null;

// Pictures are made only for pages near the window, which keeps long stacks quick.
const nearWindow = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    if (isIntersecting) showPicture(target, drawn, target.dataset.page, "small");
  }
}, { root: $("aside"), rootMargin: "400px" });

function pageButton(page, properties, ...children) {
  const button = element("button", { tabIndex: -1, ...properties }, ...children);
  button.dataset.page = page.number;
  return button;
}

function tile(stack, page) {
  const frame = pageButton(page, { className: "thumbnail", title: `Page ${page.number}`, ariaBusy: "true" });
  const note = page.reason ?? (page.blank ? "blank" : "");
  const label = element("span", { title: note }, String(page.number), element("small", {}, note));
  const made = element("div", { className: page.reason ? "tile left-out" : "tile" }, frame, label);
  const action = page.starts ? "join" : "split";
  if (stack.allows(action, page)) {
    const mend = pageButton(page, { className: "mend" }, page.starts ? "← Join" : "← Split");
    mend.dataset.action = action;
    mend.ariaLabel = `${words.capital(action)} before page ${page.number}`;
    label.before(mend);
  }
  nearWindow.observe(frame);
  tiles.set(page.number, made);
  return made;
}

const heading = (stack, { pages }) => (pages.length ? words.capital(stack.span(pages)) : "In no document");

function card(stack, one) {
  const { shown, left_out: leftOut } = one;
  const made = element(
    "section", { className: "document" },
    element("h3", {}, heading(stack, one)),
    element("p", { className: "details" }, words.details(one)),
    element("div", { className: "tiles" }, ...shown.map((page) => tile(stack, page))),
  );
  if (leftOut.length) made.append(element("small", {}, `Left out: ${leftOut.join(", ")}`));
  made.style.setProperty("--pages", shown.length);
  return made;
}

function drawCards(stack) {
  const keyOf = (one) => JSON.stringify([
    one.id, one.position === 1, heading(stack, one), one.details, one.shown.map((page) => [page.number, page.reason]),
  ]);
  const wanted = new Map(stack.cards.map((one) => [keyOf(one), one]));
  for (const [key, old] of cards) {
    if (wanted.has(key)) continue;
    for (const frame of old.querySelectorAll(".thumbnail")) nearWindow.unobserve(frame);
    old.remove();
    cards.delete(key);
  }
  let previous = null;
  for (const [key, one] of wanted) {
    if (!cards.has(key)) {
      cards.set(key, card(stack, one));
      if (previous) previous.after(cards.get(key));
      else $("#documents").prepend(cards.get(key));
    }
    previous = cards.get(key);
  }
  for (const page of stack.pages) tiles.get(page.number).classList.toggle("doubtful", page.doubtful);
  $("#scanning").hidden = Boolean(stack.closed);
}

export function drawThumbnails(stack, page) {
  if (stack !== drawn) drawCards(drawn = stack);
  for (const old of $$(".tile[aria-current]")) old.ariaCurrent = null;
  if (page) tiles.get(page.number).ariaCurrent = "true";
}

export function scrollToThumbnail(page) {
  tiles.get(page.number).scrollIntoView({ block: "nearest" });
}
