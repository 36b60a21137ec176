// The first section: the clusters in short, how far to trust them, and what was made of the input.
import { button, byId, count, el, fill, inParts, own, percent, table } from "dom";
import { curves, picture } from "look";
import { items, level, named, placeOfRow, state, tell } from "store";

const HEADLINES = {
  clear: "These clusters are clear.",
  some: "Use these clusters with care.",
  little: "Do not rely on these clusters.",
};

export function firmness(confidence) {
  return `${confidence >= 0.845 ? "firm" : confidence >= 0.645 ? "fair" : "doubtful"}, ${percent(confidence)}`;
}

// Pictures and curves are marked by how they look.
function glimpse(group) {
  const places = group.examples.filter((row) => placeOfRow.has(row)).map((row) => placeOfRow.get(row));
  const shown = (place) =>
    items.pictures ? picture(items.pictures[place], items.ids[place]) : curves(items.curves[place].heights);
  return (items.pictures || items.curves) && el("div.glimpse", places.slice(0, items.pictures ? 7 : 1).map(shown));
}

function overview() {
  const { groups } = level();
  const largest = Math.max(...groups.map((group) => group.size));
  const hasMarks = groups.some((group) => group.marks) || items.pictures || items.curves;
  const row = (group) => {
    const bar = el("i");
    bar.style.width = `${(100 * group.size) / largest}%`;
    return el(
      "tr",
      el(
        "th",
        { scope: "row" },
        button(named(group), () => tell("show", group.number), ".link"),
      ),
      el("td.number", count(group.size)),
      el("td.number", percent(group.size / state.result.total)),
      el("td.share", bar),
      el("td.number", firmness(group.confidence)),
      hasMarks && el("td.aside", group.marks ? own(group.marks) : glimpse(group)),
    );
  };
  const headings = ["Cluster", el("th.number", "Items"), el("th.number", "Share"), "", el("th.number", "Confidence")];
  const whole = table(hasMarks ? [...headings, "What marks it"] : headings, []);
  const [, more] = inParts(
    whole.tBodies[0],
    groups.toSorted((a, b) => b.size - a.size),
    15,
    row,
  );
  const meaning = "Confidence is how often different ways of clustering put a cluster's items there.";
  return el("div.panel", { id: "overview" }, whole, more, el("p.aside", meaning));
}

function input() {
  const { schema, notes, changes } = state.result;
  if (!(schema.length || notes.length || changes.length)) return null;
  return el(
    "div.panel",
    { id: "input" },
    el("h3", "What was made of the input"),
    schema.length > 0 &&
      table(
        ["Taken as", "Columns", ""],
        schema.map((row) => row.map(own)),
      ),
    el(
      "ul",
      notes.map((note) => el("li", own(note))),
    ),
    changes.length > 0 && [
      el("h3", "Your latest corrections"),
      el(
        "ol",
        changes.map((words) => el("li", own(words))),
      ),
    ],
  );
}

export function showFound() {
  const { summary, structure, verdict, unfamiliar } = state.result;
  document.title = `${count(level().groups.length, "cluster")} in ${summary}`;
  const listThem = button("List them.", () => tell("flag", "unfamiliar"), ".link");
  fill(
    byId("found"),
    el("h1", document.title),
    el(`p.verdict.${structure}`, el("b", HEADLINES[structure]), " ", verdict),
    overview(),
    unfamiliar > 0 &&
      el("p", `Unlike all the others, and flagged as unfamiliar: ${count(unfamiliar, "item")}. `, listThem),
    input(),
  );
}
