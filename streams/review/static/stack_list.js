// The list of stacks to choose from.

import { $, element } from "./dom.js";
import * as words from "./wording.js";

let drawn = "";

/** When it came and, if another stack has its name, the start of its id. */
export function origin(stack, stacks) {
  const hasNamesake = stacks.some((other) => other.name === stack.name && other.id !== stack.id);
  return words.clockTime(stack.arrived) + (hasNamesake ? ` · #${stack.id.slice(0, 4)}` : "");
}

function entry(stack, stacks, current) {
  const button = element(
    "button", { ariaCurrent: stack.id === current ? "true" : null },
    element("b", {}, stack.name),
    element("small", {}, origin(stack, stacks)),
    element("small", {}, stack.closed ? words.counted(stack.documents, "document") : "Scanning…"),
  );
  button.dataset.stack = stack.id;
  if (stack.trouble) button.append(element("small", { className: "fault" }, "PDFs not written"));
  if (stack.doubts) button.append(element("span", { className: "pill" }, String(stack.doubts)));
  return button;
}

export function drawStackList(stacks, current) {
  if (drawn === (drawn = JSON.stringify([stacks, current]))) return;
  const hadFocus = $("#streams").contains(document.activeElement);
  $("#streams").replaceChildren(...stacks.map((stack) => entry(stack, stacks, current)));
  if (hadFocus) $("#streams [aria-current]")?.focus();
}
