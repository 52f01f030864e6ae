// The learning view: one button learns from the reviewed stacks, and one takes that back.

import { get, post, why } from "./api.js";
import { $, say, sleep } from "./dom.js";
import { clockTime, counted } from "./wording.js";

const POLL_MS = 1000;
const dialog = $("#learning");
let shown = null;
let requests = 0;

const score = (trial) => `In trials on ${counted(trial.documents, "document")}, pss made on average ${trial.errors_before} wrong cuts before learning, and ${trial.errors_after} after.`;

function material({ running, stacks, documents, fewest }) {
  const reviewed = `${counted(documents, "document")} in ${counted(stacks, "reviewed stack")}`;
  if (running) return "Learning… This can take some minutes, and you can go on reviewing.";
  if (documents >= fewest) return `pss can learn from ${reviewed}. Cuts that nobody changed count as right.`;
  const there = documents ? `too little to learn from: only ${reviewed}, and it takes ${fewest} documents` : "nothing new to learn from";
  return `There is ${there}. A stack counts once you have decided on a cut in it, and it has no doubts left.`;
}

function outcome({ fault, no_better: trial }) {
  if (fault) return `Nothing was learnt: ${fault}.`;
  return trial && `Learning did not help, so nothing has changed. ${score(trial)} Try again when you have reviewed more.`;
}

function draw(view) {
  const [model, earlier] = view.models;
  shown = view;
  say("#material", material(view));
  say("#outcome", outcome(view));
  $("#learn").disabled = view.running || view.documents < view.fewest;
  $("#learnt").hidden = !model;
  if (!model) return;
  say("#learnt h3", `Learnt at ${clockTime(model.made)}`);
  say("#score", score(model));
  say("#use", view.used_by ? `To use this model, give ${view.used_by} this option:` : "New pages are now cut by this model.");
  say("#learnt code", view.used_by && `--model '${model.folder.replaceAll("'", "'\\''")}'`);
  say("#take-back small", `Go back to ${earlier ? `what was learnt at ${clockTime(earlier.made)}` : "the model that pss began with"}`);
  $("#take-back").disabled = view.running;
}

/** An answer that a later request has overtaken is dropped. */
async function show(answer) {
  const own = ++requests;
  const view = await answer;
  if (own === requests) draw(view);
}

async function refresh() {
  try {
    await show(get("/api/learning"));
  } catch (error) {
    say("#material", `This may be out of date: ${why(error)}.`);
  }
}

async function press(event, path, body) {
  if (event.detail > 1) return; // The rest of a double click.
  say("#learning-fault", "");
  await show(post(path, body)).catch((error) => say("#learning-fault", `That was not done: ${why(error)}.`));
}

$("#learn").onclick = (event) => press(event, "/api/learning", {});
$("#take-back").onclick = (event) => press(event, "/api/learning/take-back", { number: shown.models[0].number });
$("#open-learning").onclick = () => {
  dialog.showModal();
  say("#learning-fault", "");
  refresh();
};

for (;;) {
  if (dialog.open) await refresh();
  await sleep(POLL_MS);
}
