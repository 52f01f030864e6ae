// Where the page starts: keys, clicks and taps become commands, and the server is asked for news.

import { COMMANDS, decide, go, open, refresh } from "./commands.js";
import { $, sleep } from "./dom.js";
import { LOOK_MS, holdFor, whenReady } from "./readiness.js";
import { drawButtons } from "./screen.js";
import { state } from "./state.js";

const POLL_MS = 1000;
const ACTION_KEYS = new Map([
  ["s", "split"], ["j", "join"], ["a", "accept"], ["u", "undo"], ["l", "rotate-left"], ["r", "rotate-right"],
  ["x", "remove"], ["b", "restore"], ["m", "move"], ["d", "describe"],
]);
const COMMAND_KEYS = new Map([
  ["arrowleft", "previous-page"], ["arrowright", "next-page"], ["home", "first-page"], ["end", "last-page"],
  ["p", "previous-doubt"], ["n", "next-doubt"], ["arrowup", "previous-stack"], ["arrowdown", "next-stack"],
  ["z", "zoom"], ["o", "overview"],
]);

addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (event.repeat && key === "enter") event.preventDefault(); // Each repeat would click the button.
  if (event.ctrlKey || event.metaKey || event.altKey || $("dialog[open]")) return;
  if (/^arrow(up|down)/.test(key) && event.target.closest(".paper")) return; // They scroll it.
  if (COMMAND_KEYS.has(key)) COMMANDS[COMMAND_KEYS.get(key)]();
  else if (!ACTION_KEYS.has(key)) return;
  else if (!event.repeat) decide(ACTION_KEYS.get(key));
  event.preventDefault();
});

document.body.addEventListener("click", (event) => {
  const isRepeat = event.detail > 1; // The rest of a double click.
  if (event.target.closest(".paper img") && !isRepeat) COMMANDS.zoom();
  const { action, command, page, stack } = event.target.closest("button")?.dataset ?? {};
  if (event.target.matches("[data-closes]")) event.target.closest("dialog").close();
  if (stack) open(stack);
  if (command) COMMANDS[command]();
  if (page) go(Number(page));
  if (page && !action && state.isOverview) COMMANDS.overview(); // A thumbnail opens its cut.
  if (action && !isRepeat) decide(action);
});

// The time to look at a picture starts when it is there.
addEventListener("shown", (event) => {
  if (event.target.closest(state.isOverview ? ".tile[aria-current]" : "#pair")) holdFor(LOOK_MS);
});
whenReady(drawButtons);

for (;;) {
  await refresh();
  await sleep(POLL_MS);
}
