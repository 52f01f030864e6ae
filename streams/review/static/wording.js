// What the page says of stacks, cuts and decisions, in a clerk's words.

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const capital = (text) => text[0].toUpperCase() + text.slice(1);
const span = (first, last) => (first === last ? `page ${first}` : `pages ${first}–${last}`);

export function clockTime(seconds) {
  const time = new Date(seconds * 1000);
  const isToday = time.toDateString() === new Date().toDateString();
  return time.toLocaleString([], { ...(!isToday && { day: "numeric", month: "short" }), hour: "2-digit", minute: "2-digit" });
}

export function progress(stack) {
  if (stack.doubts.length) return counted(stack.doubts.length, "doubtful cut");
  return stack.closed ? "Nothing to review" : "Still scanning";
}

export function caption(page) {
  const what = page.reason ? `left out: ${page.reason}` : `document ${page.document.position}`;
  return `Page ${page.number} · ${what}${page.blank ? " · blank" : ""}`;
}

/** The pages between the two that are on show. */
export function passedOver(pages) {
  if (!pages.length) return "";
  const kinds = new Set(pages.map((page) => page.reason ?? "blank"));
  return `Between them: ${span(pages[0].number, pages.at(-1).number)} (${[...kinds].join(", ")})`;
}

/** A document's type, date and title, as far as it has them. */
export const details = ({ details: { document_type: type, date, title } }) => [type, date, title].filter(Boolean).join(" · ");

export function verdict(page) {
  const kept = page.starts ? "starts a new document" : "continues the document";
  const cause = page.like ? `, but it looks like page ${page.like.page}, where a clerk ${page.like.action === "split" ? "split" : "joined"}` : "";
  return `${page.doubtful ? "Not sure: page" : "Page"} ${page.number} ${page.reason ? "is in no document" : kept}${cause}`;
}

export const decision = ({ action, page }) => ({
  split: `the split at page ${page}`,
  join: `the join at page ${page}`,
  accept: `the acceptance of page ${page}`,
  rotate: `the rotation of page ${page}`,
  remove: `the removal of page ${page}`,
  restore: `the return of page ${page}`,
  move: `the move of page ${page}`,
  describe: `the change of details at page ${page}`,
  undo: `the undo at page ${page}`,
})[action];

export const changeByOthers = (made) => `Another clerk or window has changed this stack: ${decision(made)}.`;

/** What an action that the stack allows will do to its documents. */
export function effect(action, stack, page) {
  if (action === "undo") return `Take back ${decision(stack.undo)}`;
  if (page.reason) return `Go on without page ${page.number}`;
  const { pages, position } = page.document;
  const own = stack.span(pages);
  if (action === "split" && !page.starts) {
    const cut = pages.indexOf(page.number);
    return `Make two documents: ${stack.span(pages.slice(0, cut))} and ${stack.span(pages.slice(cut))}`;
  }
  if (action === "join" && page.starts) {
    return `Make one document of ${stack.span([...stack.documents[position - 2].pages, ...pages])}`;
  }
  return page.starts ? `Keep ${own} as a new document` : `Keep ${own} together`;
}
