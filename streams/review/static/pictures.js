// Pictures of pages, which mend themselves after an outage.

import { Refusal, request, stackPath } from "./api.js";
import { element, sleep } from "./dom.js";
import { capital } from "./wording.js";

const RETRY_MS = 1000;

const address = (stack, number, size) => [stackPath(stack.id), number, size, stack.turned[number]].filter(Boolean).join("/");

/** Fires "shown" when the picture is there, or the server has said why there is none. */
export function showPicture(frame, stack, number, size) {
  const src = address(stack, number, size);
  if (frame.dataset.src === src) return;
  const fetchPriority = size === "large" ? "high" : "low";
  // A picture that was dragged by accident would be dropped on the page as a new scan.
  const image = element("img", { src, alt: `Page ${number}`, fetchPriority, draggable: false });
  const settle = (content) => {
    if (image.parentNode !== frame) return;
    if (content) frame.replaceChildren(content);
    frame.ariaBusy = null;
    frame.dispatchEvent(new Event("shown", { bubbles: true }));
  };
  image.onload = () => settle();
  image.onerror = async () => {
    // An image does not tell why it failed.
    const error = await request(src).then(() => null, (thrown) => thrown);
    if (error instanceof Refusal && error.status < 500 && error.status !== 401) {
      return settle(element("p", {}, `${capital(error.message)}.`));
    }
    await sleep(RETRY_MS);
    if (image.isConnected) image.src = src;
  };
  frame.dataset.src = src;
  frame.ariaBusy = "true";
  frame.replaceChildren(image);
}

export function showText(frame, text) {
  delete frame.dataset.src;
  frame.ariaBusy = null;
  frame.replaceChildren(element("p", {}, text));
}

export function preload(stack, number) {
  element("img", { src: address(stack, number, "large") });
}
