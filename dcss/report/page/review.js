// The corrections: moving items, and merging, splitting and renaming clusters.
import { button, byId, count, el, fill, setOptions } from "dom";
import { showResult } from "main";
import { showQuestions } from "questions";
import { change } from "server";
import { choicesOf, hooks, isMain, items, state, titleOf } from "store";

const selected = new Set();
const groupsInUse = () => state.result.levels[state.result.main].groups;
// With it the server refuses an edit of clusters that have changed since they were shown.
const edit = (name, body, doing) => change(name, { ...body, revision: state.result.revision }, doing);

function ask(title, fields, verb, act) {
  const dialog = byId("dialog");
  const controls = el(
    "div.controls",
    el("button.main", verb),
    button("Cancel", () => dialog.close()),
  );
  fill(
    dialog,
    el("form", { method: "dialog", onsubmit: act }, el("h3", title), el("div.controls", fields), controls),
  ).showModal();
}

function rename(group) {
  const name = el("input", { value: group.name, required: true, maxLength: 200 });
  ask(`Rename ${titleOf(group)}`, el("label.wide", "Name", name), "Rename", () =>
    edit("rename", { cluster: group.number, name: name.value }, "Renaming…"),
  );
  name.select();
}

function merge(group) {
  const into = setOptions(el("select"), choicesOf(groupsInUse().filter((other) => other !== group)));
  ask(`Merge ${titleOf(group)}`, el("label.wide", "Into", into), "Merge", () =>
    edit("merge", { into: Number(into.value), cluster: group.number }, "Merging…"),
  );
}

function move() {
  const [into, name] = [setOptions(el("select"), choicesOf(groupsInUse())), el("input", { maxLength: 200 })];
  const fields = [el("label.wide", "To the cluster", into), el("label.wide", "Or to a new one, called", name)];
  ask(`Move ${count(selected.size, "item")}`, fields, "Move", async () => {
    const ids = [...selected].map((place) => items.ids[place]);
    if (await edit("move", { ids, cluster: name.value.trim() || Number(into.value) }, "Moving, and learning from it…"))
      select([], true);
  });
}

const mover = button("Move…", move);

function select(places, isAll) {
  if (isAll) selected.clear();
  for (const place of places) selected.add(place);
  for (const box of document.querySelectorAll("#list input[type=checkbox]"))
    box.checked = selected.has(Number(box.value));
  Object.assign(mover, { textContent: `Move ${count(selected.size)} selected…`, disabled: !selected.size });
}

hooks.cardControls = (group) =>
  isMain() && [
    button("Rename", () => rename(group)),
    groupsInUse().length > 1 && button("Merge", () => merge(group)),
    button("Split", () => edit("split", { cluster: group.number }, "Splitting…")),
  ];
hooks.levelControls = () =>
  !isMain() &&
  el(
    "p",
    button(
      "Use this level for the clusters",
      () => edit("level", { level: state.level + 1 }, "Changing the level…"),
      ".main",
    ),
  );
hooks.listControls = () =>
  el(
    "div.controls",
    mover,
    button("Select all listed", () => select(state.matches, true), ".link"),
    button("Select none", () => select([], true), ".link"),
  );
hooks.itemControl = (place) => {
  const onchange = ({ target }) => {
    selected.delete(place);
    select(target.checked ? [place] : [], false);
  };
  return el("input", {
    type: "checkbox",
    value: place,
    checked: selected.has(place),
    ariaLabel: `Select ${items.ids[place]}`,
    onchange,
  });
};

byId("undo").onclick = () => change("undo", {}, "Undoing…");
showResult(state.result);
select([], true);
showQuestions();
