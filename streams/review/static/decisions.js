// Sending a decision. There is one at a time, and it names the revision that the clerk saw.

import { CLERK, Refusal, post, stackPath } from "./api.js";
import { say, sleep } from "./dom.js";
import * as words from "./wording.js";

const SLOW_MS = 2000;
const RETRY_MS = 1000;

export let isSaving = false;

addEventListener("beforeunload", (event) => isSaving && event.preventDefault());

/** Asks until the server answers, which counts a repeat once. Gives the new view, or a Refusal. */
export async function save(stack, decision) {
  const waiting = `${words.capital(words.decision(decision))} is not saved yet. Keep this page open: it is sent until the server answers.`;
  const slow = setTimeout(say, SLOW_MS, "#unsaved", waiting);
  isSaving = true;
  try {
    for (;;) {
      try {
        return await post(stackPath(stack.id), { ...decision, revision: stack.revision, clerk: CLERK });
      } catch (error) {
        if (error instanceof Refusal) return error;
        say("#unsaved", waiting);
        await sleep(RETRY_MS);
      }
    }
  } finally {
    isSaving = false;
    clearTimeout(slow);
    say("#unsaved", "");
  }
}
