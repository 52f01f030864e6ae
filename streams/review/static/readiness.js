// Whether a press can have been meant for the cut that is now on show.
//
// It cannot if it began before the pictures were there, or just after the page changed by itself.
// A press that comes too early starts the wait again, so hammering a key settles nothing unseen.

export const LOOK_MS = 500;

let notBefore = 0;
let pressedAt = 0;
let timer;
let onChange = () => {};

for (const kind of ["keydown", "pointerdown"]) {
  addEventListener(kind, (event) => {
    if (!event.repeat) pressedAt = event.timeStamp;
  }, { capture: true });
}
// A click that a screen reader makes has no press before it, so each press counts for one click.
addEventListener("click", () => { pressedAt = Infinity; });

export function whenReady(listener) {
  onChange = listener;
}

/** Presses that begin within that time from now do not count. */
export function holdFor(milliseconds) {
  notBefore = Math.max(notBefore, performance.now() + milliseconds);
  clearTimeout(timer);
  timer = setTimeout(onChange, notBefore - performance.now() + 5);
}

export const isHeld = () => performance.now() < notBefore;
export const pressCameEarly = () => isHeld() || pressedAt < notBefore;
