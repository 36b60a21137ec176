// The list of items, with its search, filters and order.
import { button, byId, count, el, fill, inParts, percent, setOptions } from "dom";
import { look, previewOf } from "look";
import { badge, choicesOf, clusterOf, everything, hooks, items, level, on, state, tell } from "store";

const [search, cluster, flag, order] = ["search", "cluster", "flag", "order"].map(byId);
const folded = (text) => text.toLowerCase();
let haystacks;

function haystack(place) {
  const cells = items.columns.filter(({ kind }) => kind === "category" || kind === "text");
  const words = cells.map(({ values, levels }) => (levels ? levels[values[place]] : values[place]));
  return folded([items.ids[place], items.texts?.[place], ...words].join("\n"));
}

function prepare() {
  haystacks ??= everything.map(haystack);
}

function sorted(places) {
  const [name, direction] = order.value.split(" ");
  if (name === "input") return places;
  const values = state.result[name] ?? items.columns[name].values;
  return places.sort((a, b) => (values[a] === null) - (values[b] === null) || direction * (values[a] - values[b]));
}

function matching() {
  const words = folded(search.value).split(/\s+/).filter(Boolean);
  const [number, flagged, { labels }] = [cluster.value === "" ? null : Number(cluster.value), flag.value, level()];
  if (words.length) prepare();
  const found = everything.filter(
    (place) =>
      (number === null || labels[place] === number) &&
      (!flagged || state.result.flags[place] === flagged) &&
      (!state.region || state.region(place)) &&
      words.every((word) => haystacks[place].includes(word)),
  );
  // The item whose id was typed comes first.
  const exact = words.length ? found.indexOf(items.ids.indexOf(search.value.trim())) : -1;
  const first = exact < 0 ? [] : found.splice(exact, 1);
  return first.concat(sorted(found));
}

function row(place) {
  const flagged = state.result.flags[place];
  const facts = [badge(clusterOf(place)), " ", el("span.aside", `${percent(state.result.confidence[place])} sure `)];
  const item = el(
    "li",
    el("div", hooks.itemControl(place), facts, flagged && el("span.tag.flag", flagged)),
    look(previewOf(place)),
  );
  item.onclick = ({ target }) => {
    if (target.matches("input") || getSelection().toString()) return;
    item.lastChild.replaceWith(look(previewOf(place), !item.lastChild.matches(".whole")));
  };
  item.onkeydown = (event) => event.key === "Enter" && event.target === item && item.click();
  item.tabIndex = 0;
  return item;
}

function update() {
  state.matches = matching();
  const held = everything.length;
  const sample =
    held < state.result.total &&
    ` This page holds ${count(held)} of the ${count(state.result.total)}; assignments.csv has them all.`;
  fill(
    byId("list"),
    el(
      "p",
      { role: "status" },
      el("b", { id: "matches" }, count(state.matches.length)),
      ` of ${count(held, "item")}.`,
      sample,
    ),
    state.region &&
      el(
        "p",
        "Only those chosen on the map. ",
        button("Clear", () => tell("region", null), ".link"),
      ),
    hooks.listControls(),
    inParts(el(items.pictures ? "ul.rows.gallery" : "ul.rows"), state.matches, 60, row),
  );
  tell("matches");
}

function only(select, value) {
  search.value = cluster.value = flag.value = "";
  select.value = value;
  state.region = null;
  update();
  byId("items").scrollIntoView();
  select.focus({ preventScroll: true });
}

export function showList() {
  const flags = [...new Set(Object.values(state.result.flags))];
  setOptions(cluster, [["", "all"], ...choicesOf(level().groups)], cluster.value);
  setOptions(flag, [["", "any or none"], ...flags.map((name) => [name, name])], flag.value);
  const byColumn = items.columns.flatMap(({ name, kind }, place) =>
    kind === "number" || kind === "date"
      ? [
          [`${place} -1`, `${name}, highest first`],
          [`${place} 1`, `${name}, lowest first`],
        ]
      : [],
  );
  const ours = [
    ["input", "as in the input"],
    ["confidence -1", "surest first"],
    ["confidence 1", "least sure first"],
    ["outlier -1", "most unusual first"],
  ];
  setOptions(order, [...ours, ...byColumn], order.value);
  update();
}

const filters = byId("filters");
filters.oninput = update;
filters.onsubmit = (event) => event.preventDefault();
filters.onreset = () => setTimeout(() => tell("region", null));
search.onfocus = prepare;
on("show", (number) => only(cluster, number));
on("flag", (name) => only(flag, name));
on("region", (region) => {
  state.region = region;
  update();
});
