// What a clerk can do, and how news from the server changes the state.

import { CLERK, Refusal, get, stackPath } from "./api.js";
import { isSaving, save } from "./decisions.js";
import { $, say } from "./dom.js";
import { decisionFor } from "./forms.js";
import { LOOK_MS, holdFor, pressCameEarly } from "./readiness.js";
import { draw, drawButtons, isSettled } from "./screen.js";
import { Stack } from "./stack.js";
import { currentPage, nextStack, state } from "./state.js";
import { scrollToThumbnail } from "./thumbnails.js";
import * as words from "./wording.js";

const NOTICE_MS = 1500; // Long enough to see that another clerk has changed the cut on show.
const VERDICTS = ["split", "join", "accept"]; // These settle a doubt, and other decisions do not.
let viewsTaken = 0;

const cutOnShow = () => currentPage() && words.verdict(currentPage());

function show(number) {
  state.number = state.stack.page(number)?.number ?? null;
  draw();
  if (currentPage()) scrollToThumbnail(currentPage());
}

function take(view) {
  const [old, oldCut] = [state.stack, cutOnShow()];
  const isNew = view.id !== old?.id;
  viewsTaken += 1;
  state.stack = new Stack(view);
  if (isNew && old) state.number = null;
  if (isNew) state.isResting = state.number === null;
  const listed = state.stacks.find((one) => one.id === view.id);
  Object.assign(listed ?? {}, { doubts: view.doubts.length, documents: view.documents.length });

  if (!isNew && view.revision > old.revision && view.last.clerk !== CLERK) {
    say("#news", words.changeByOthers(view.last));
    if (state.isOverview || cutOnShow() !== oldCut) holdFor(NOTICE_MS);
  }
  const startsOnDoubt = state.isResting && view.doubts.length > 0;
  if (startsOnDoubt) [state.number, state.isResting] = [view.doubts[0], false];
  if (isNew || cutOnShow() !== oldCut) holdFor(LOOK_MS);
  draw();
  if ((isNew || startsOnDoubt) && currentPage()) scrollToThumbnail(currentPage());
}

/** An answer that another has overtaken is dropped, and so is one that comes during a decision. */
async function load() {
  const [id, taken] = [state.wanted, viewsTaken];
  const view = await get(stackPath(id));
  const isAwaited = isSaving && id === state.stack.id;
  if (id === state.wanted && taken === viewsTaken && !isAwaited) take(view);
}

export async function refresh() {
  try {
    state.stacks = await get("/api/streams");
    state.wanted ??= state.stacks[0]?.id ?? null;
    const [listed, { stack }] = [state.stacks.find((one) => one.id === state.wanted), state];
    const isCurrent = listed && ["id", "changes", "trouble"].every((key) => listed[key] === stack?.[key]);
    if (state.wanted && !isCurrent) await load();
    say("#outage", "");
  } catch (error) {
    if (error.status === 404) Object.assign(state, { wanted: null, number: null }); // It has left the page.
    else say("#outage", error instanceof Refusal ? error.message : "The server does not answer.");
  }
  draw();
}

export function open(id) {
  if (!id || id === state.wanted) return;
  state.wanted = id;
  say("#news", "");
  draw();
  load().catch(() => {}); // The next refresh asks again, and says what is wrong.
}

/** The clerk's own move, after which the page stays where it is. */
export function go(number) {
  if (!currentPage() || number === undefined) return;
  state.isResting = false;
  show(number);
}

export async function decide(action) {
  const { stack } = state;
  const page = currentPage();
  if (!page || !stack.allows(action, page)) return;
  if (!isSettled() || pressCameEarly()) {
    holdFor(LOOK_MS);
    return drawButtons();
  }
  const decision = await decisionFor(action, stack, page);
  if (!decision) return;
  say("#news", "");
  say("#refusal", "");
  const saving = save(stack, decision);
  drawButtons();
  const answer = await saving;
  holdFor(LOOK_MS);
  if (answer instanceof Refusal) {
    say("#refusal", `${words.capital(words.decision(decision))} of ${stack.name} was not saved: ${answer.message}.`);
    return refresh();
  }
  if (state.wanted !== stack.id) return draw();
  const hasStayed = currentPage().number === page.number;
  take(answer);
  const movesOn = page.doubtful && VERDICTS.includes(action) && !state.isOverview && !answer.trouble;
  state.isResting = movesOn && hasStayed && !answer.doubts.length;
  if (hasStayed) show((movesOn && state.stack.nextDoubt(page.number)) || decision.page);
}

const turn = (way) => go(state.stack?.pages[currentPage()?.index + way]?.number);
const toDoubt = (way) => go(state.stack?.nextDoubt(currentPage()?.number, way));
const toStack = (way) => open(state.stacks[state.stacks.findIndex((one) => one.id === state.wanted) + way]?.id);

export const COMMANDS = {
  "previous-page": () => turn(-1),
  "next-page": () => turn(1),
  "first-page": () => go(0),
  "last-page": () => go(Infinity),
  "previous-doubt": () => toDoubt(-1),
  "next-doubt": () => (state.stack?.doubts.length ? toDoubt(1) : open(nextStack()?.id)),
  "previous-stack": () => toStack(-1),
  "next-stack": () => toStack(1),
  zoom() {
    $("[data-command=zoom]").ariaPressed = String($("#pair").classList.toggle("zoomed"));
  },
  overview() {
    state.isOverview = !state.isOverview;
    if (state.isOverview) state.isResting = false;
    holdFor(LOOK_MS); // A second click would land on whatever is now under the pointer.
    if (currentPage()) show(currentPage().number);
  },
};
