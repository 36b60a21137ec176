// Puts the page together, and again when the level or the result changes.
import "map";
import { showCards } from "cards";
import { showComparison } from "compare";
import { byId, count, setOptions } from "dom";
import { showFound } from "found";
import { showList } from "list";
import { showMethod } from "method";
import { on, state, tell } from "store";
import { showViews } from "views";

function showLevel(depth) {
  const { levels, main } = state.result;
  if (depth !== state.level) byId("cluster").value = "";
  state.level = depth;
  const label = ({ groups }, at) => [
    at,
    `${at + 1}: ${count(groups.length, "cluster")}${at === main ? " (in use)" : ""}`,
  ];
  setOptions(byId("level"), levels.map(label), depth);
  byId("level-choice").hidden = levels.length < 2;
  for (const show of [showFound, showCards, showViews, showList, showComparison]) show();
}

export function showResult(result) {
  state.result = result;
  showLevel(result.main);
  showMethod();
}

byId("level").onchange = ({ target }) => showLevel(Number(target.value));
on("level", ({ depth, cluster }) => {
  showLevel(depth);
  tell("show", cluster);
});
showResult(state.result);
