// "Same or different?" Each answer is saved at once, and the model learns from several together.
import { button, byId, count, el, fill } from "dom";
import { cellsOf, look } from "look";
import { call, change, say } from "server";

const [BATCH, PAUSE] = [10, 4000]; // answers, or milliseconds without one, after which the model learns
const KEYS = { s: true, d: false, n: null };
const [pair, tally] = [el("div.pair"), el("span.aside", { id: "tally" })];
const done = [];
let [waiting, unlearned, answered, isSaving, timer] = [[], 0, 0, false, 0];

function show() {
  const sides = waiting[0]?.map((item) => el("div.card", look(item, true)));
  fill(pair, sides ?? el("p", "No question is open."));
  tally.textContent = answered ? `${count(answered, "answer")} saved` : "";
}

// The pair on show stays, so that an answer is never taken for another question.
async function refresh() {
  const skipped = [...done, ...waiting.slice(0, 1).map((sides) => sides.map(({ id }) => id))];
  const { questions, columns } = await call("questions", { skipped }).catch((error) => say(error.message, true) ?? {});
  if (!questions) return;
  for (const [place, item] of questions.flat().entries()) item.cells = cellsOf(columns, place);
  const seen = new Set([...done, ...waiting.slice(0, 1).map((sides) => sides.map(({ id }) => id))].map(String));
  waiting = [...waiting.slice(0, 1), ...questions.filter((sides) => !seen.has(String(sides.map(({ id }) => id))))];
  show();
}

async function learn() {
  clearTimeout(timer);
  if (!unlearned) return;
  unlearned = 0;
  await change("learn", {}, "Learning from your answers. You can go on.");
  await refresh();
}

async function answer(same) {
  if (isSaving || !waiting.length) return;
  const [id, other] = waiting[0].map((item) => item.id);
  isSaving = true;
  try {
    if (same !== null) await call("answer", { id, other, same });
    [unlearned, answered] = [unlearned + (same !== null), answered + (same !== null)];
    done.push([id, other]);
    waiting.shift();
    show();
  } catch (error) {
    say(error.message, true);
  }
  isSaving = false;
  clearTimeout(timer);
  timer = setTimeout(learn, unlearned >= BATCH ? 0 : PAUSE);
  if (!waiting.length) refresh();
}

export function showQuestions() {
  const choice = (label, key, kind) => button([label, el("kbd", key.toUpperCase())], () => answer(KEYS[key]), kind);
  const controls = [
    choice("Same", "s", ".main"),
    choice("Different", "d", ".main"),
    choice("Not sure", "n"),
    button("Learn now", learn),
    tally,
  ];
  fill(byId("questions"), el("h2", "Do these two belong in the same cluster?"), pair, el("div.controls", controls));
  addEventListener("keydown", (event) => {
    const { top, bottom } = pair.getBoundingClientRect();
    const isMeant = bottom > 0 && top < innerHeight && !event.target.closest("input, select, dialog");
    const key = event.key.toLowerCase();
    if (isMeant && key in KEYS && !(event.ctrlKey || event.metaKey || event.altKey || event.repeat)) answer(KEYS[key]);
  });
  refresh();
}
