// The two pages on either side of a cut.

import { $, say } from "./dom.js";
import { preload, showPicture, showText } from "./pictures.js";
import * as words from "./wording.js";

function drawPage(figure, stack, page) {
  figure.firstElementChild.textContent = page ? words.caption(page) : "\u00a0";
  if (page) showPicture(figure.lastElementChild, stack, page.number, "large");
  else showText(figure.lastElementChild, "Start of the stack");
}

export function drawPair(stack, page) {
  const before = stack.printedBefore(page);
  drawPage($("#before"), stack, before);
  drawPage($("#after"), stack, page);
  say("#between", before && words.passedOver(stack.pages.slice(before.index + 1, page.index)));
  $("#seam").classList.toggle("cut", Boolean(page.starts));
  $("#seam").classList.toggle("doubtful", page.doubtful);
  if (!stack.doubts.length) return;
  const next = stack.page(stack.nextDoubt(page.number));
  for (const one of [stack.printedBefore(next), next]) if (one && !one.reason) preload(stack, one.number);
}
