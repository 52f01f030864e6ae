// Whatever comes from the server goes into the page as text, never as markup.

export const $ = (selector) => document.querySelector(selector);
export const $$ = (selector) => [...document.querySelectorAll(selector)];

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** An element with nothing to say is hidden. Text is not set twice, or it would be read out twice. */
export function say(selector, text) {
  const target = $(selector);
  if (target.textContent !== (text || "")) target.textContent = text || "";
  target.hidden = !text;
}

export const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));
