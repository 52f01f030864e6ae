// The dialogs in which a clerk says what a decision needs: a place, details, or a yes.

import { CLERK } from "./api.js";
import { $, element, say } from "./dom.js";
import * as words from "./wording.js";

/** Resolves to the form's values, or to null if the clerk backs out. */
function ask(selector, question, values = {}) {
  const [dialog, form] = [$(selector), $(`${selector} form`)];
  say(`${selector} .question`, question);
  form.reset();
  for (const [name, value] of Object.entries(values)) form.elements[name].value = value;
  dialog.returnValue = "";
  dialog.showModal();
  form.querySelector("input[autofocus]")?.select();
  return new Promise((answer) => {
    dialog.onclose = () => answer(dialog.returnValue === "yes" ? Object.fromEntries(new FormData(form)) : null);
  });
}

async function askPlace(stack, page) {
  const before = stack.pages.findLast((one) => one.index < page.index && !one.reason);
  const place = await ask("#move", `Move page ${page.number}`, { to: before?.number ?? "" });
  return place && { side: place.side, to: Number(place.to) };
}

async function askDetails(stack, { document }) {
  const types = new Set(stack.documents.map((one) => one.details.document_type).filter(Boolean));
  $("#types").replaceChildren(...[...types].map((value) => element("option", { value })));
  const details = await ask("#describe", `Details of ${stack.span(document.pages)}`, document.details);
  return details && { ...details, date: details.date || null };
}

/** Resolves to the decision that a button stands for, or to null if the clerk backs out. */
export async function decisionFor(action, stack, page) {
  const completed = (more) => more && { action, page: page.number, ...more };
  switch (action) {
    case "rotate-left": return completed({ action: "rotate", degrees: 270 });
    case "rotate-right": return completed({ action: "rotate", degrees: 90 });
    case "move": return completed(await askPlace(stack, page));
    case "describe": return completed(await askDetails(stack, page));
    case "undo": {
      const question = `Another clerk or window made ${words.decision(stack.undo)}. Take it back?`;
      const isMeant = stack.undo.clerk === CLERK || (await ask("#confirm", question));
      return completed(isMeant && { page: stack.undo.page });
    }
    default: return completed({});
  }
}
