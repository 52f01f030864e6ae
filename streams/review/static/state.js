// What the clerk is looking at. The address bar holds the place, so a reload comes back to it.

const [id, page, view] = location.hash.slice(1).split("/");

export const state = {
  stacks: [], // As the server lists them.
  wanted: id || null, // The id of the stack that is on show, or on its way.
  stack: null,
  number: Number(page) || null, // The cut lies before this page. With none, it is the first doubt.
  isResting: false, // The clerk has nothing in hand, so a doubt that arrives is shown at once.
  isOverview: view === "overview",
};

export const currentPage = () => state.stack?.page(state.number ?? 2);

/** Another stack that has doubts. */
export const nextStack = () => state.stacks.find((one) => one.doubts && one.id !== state.wanted);

export function rememberPlace() {
  const place = `#${state.stack.id}/${state.number ?? ""}${state.isOverview ? "/overview" : ""}`;
  if (place !== location.hash) history.replaceState(null, "", place);
}
