// Drawing the state.

import { isSaving } from "./decisions.js";
import { $, $$, say } from "./dom.js";
import { drawPair } from "./pair.js";
import { isHeld } from "./readiness.js";
import { whyDoubtful } from "./reasons.js";
import { drawStackList, origin } from "./stack_list.js";
import { currentPage, nextStack, rememberPlace, state } from "./state.js";
import { drawThumbnails } from "./thumbnails.js";
import * as words from "./wording.js";

/** Whether the cut is on show with its pictures, and no request is about to change that. */
export function isSettled() {
  const loading = state.isOverview ? ".tile[aria-current] [aria-busy]" : "#pair [aria-busy]";
  return state.stack?.id === state.wanted && !isSaving && !$(loading);
}

export function drawButtons() {
  const { stack } = state;
  const page = currentPage();
  if (!page) return;
  const isReady = isSettled() && !isHeld();
  $("footer").ariaBusy = isReady ? null : "true";
  for (const button of $$("footer [data-action]")) {
    const { action } = button.dataset;
    button.disabled = !stack.allows(action, page);
    button.ariaDisabled = String(!isReady);
    const effect = button.querySelector("small");
    if (effect) effect.textContent = button.disabled ? "" : words.effect(action, stack, page);
  }
  $("[data-action=restore]").firstChild.textContent = page.blank ? "Not blank " : "Bring back ";
  say("#edited", `Page ${page.number}`);
  say("#why", page.doubtful && whyDoubtful(page));
  say("#details", !page.reason && words.details(page.document));
  say("#verdict", isSaving ? "Saving…" : words.verdict(page));
  $("#verdict").classList.toggle("doubtful", page.doubtful && !isSaving);
}

function drawHeader(stack) {
  say("#name", stack.name);
  const contents = `${words.counted(stack.pages.length, "page")} in ${words.counted(stack.documents.length, "document")}`;
  say("#summary", `${contents} · ${origin(stack, state.stacks)}`);
  say("#remaining", words.progress(stack));
  $("#remaining").classList.toggle("done", Boolean(stack.closed && !stack.doubts.length));
  $("#next-stack").hidden = stack.doubts.length > 0 || !nextStack();
  say("#trouble", stack.trouble && `The decisions are saved, but the PDFs could not be written (${stack.trouble}). The old ones stay, and pss keeps trying.`);
}

export function draw() {
  const { stack, isOverview } = state;
  drawStackList(state.stacks, state.wanted);
  if (!stack) return;
  const page = currentPage();
  drawHeader(stack);
  document.body.classList.toggle("overview", isOverview);
  $("[data-command=overview]").ariaPressed = String(isOverview);
  $("#tools").hidden = $("#pair").hidden = $("footer").hidden = !page;
  if (page && !isOverview) drawPair(stack, page);
  drawThumbnails(stack, page);
  drawButtons();
  rememberPlace();
}
