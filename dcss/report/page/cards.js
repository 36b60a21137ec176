// The hierarchy, and a card for each cluster of the chosen level.
import { button, byId, count, el, fill, inParts, number, own, percent, table } from "dom";
import { firmness } from "found";
import { look, picture, previewOf } from "look";
import { axis, plot } from "plot";
import { hooks, items, level, members, named, placeOfRow, state, tell, titleOf } from "store";

function marks(rows) {
  const words = (shift) =>
    `${shift > 0 ? "▲" : "▼"} ${Math.abs(shift) > 1 ? "far " : ""}${shift > 0 ? "above" : "below"}`;
  const cells = ([name, value, shift]) => [
    own(name),
    own(value.toFixed ? number(value) : value),
    el("td.number.aside", words(shift)),
  ];
  const whole = table(["", "typical here", el("th.number", "against the rest")], rows.map(cells));
  whole.className = "marks";
  return rows.length > 0 && whole;
}

// All the cards share one scale, so that their curves can be compared.
function ribbon({ x, lines, channel, along, caption }, place) {
  const make = () => {
    const all = level().groups.flatMap((group) => group.details[place]?.lines?.flat() ?? []);
    const range = all.reduce(
      ([low, high], value) => [Math.min(low, value ?? low), Math.max(high, value ?? high)],
      [Infinity, -Infinity],
    );
    const edge = { x, mode: "lines", line: { width: 0 }, hoverinfo: "skip" };
    const data = [
      { ...edge, y: lines[0] },
      { ...edge, y: lines[2], fill: "tonexty", fillcolor: "#cfdcf1" },
      { x, y: lines[1], mode: "lines", line: { color: "#1f5fbf" }, hoverinfo: "x+y" },
    ];
    return { data, layout: { showlegend: false, xaxis: axis(along), yaxis: axis(channel, { range }) } };
  };
  return [plot(caption, make, ".ribbon"), el("p.aside", own(caption))];
}

function detail(part, place) {
  if (part.labels)
    return el(
      "p",
      part.labels.map((label) => el("span.tag", own(label))),
    );
  return part.rows ? marks(part.rows) : ribbon(part, place);
}

function examples(group, places) {
  const typical = group.examples.filter((row) => placeOfRow.has(row)).map((row) => placeOfRow.get(row));
  const chosen = [...new Set([...typical, ...places.slice(0, 16)])];
  if (items.pictures)
    return el(
      "div.pictures",
      chosen.slice(0, 15).map((place) => picture(items.pictures[place], items.ids[place])),
    );
  return el(
    "ul",
    chosen.slice(0, 3).map((place) => el("li", look(previewOf(place)))),
  );
}

function card(group, places) {
  const measures = Object.entries(group.measures).map(([name, value]) => ` · ${name} ${number(value)}`);
  return el(
    "article.card",
    { id: `cluster-${group.number}`, ariaLabel: titleOf(group) },
    el("h3", named(group)),
    el(
      "p.aside",
      `${count(group.size, "item")}, ${percent(group.size / state.result.total)} · ${firmness(group.confidence)}`,
      measures,
    ),
    group.details.map(detail),
    el("p.aside", "Typical items"),
    examples(group, places),
    el(
      "div.controls",
      button("See its items", () => tell("show", group.number), ".link"),
      hooks.cardControls(group),
    ),
  );
}

function branch(depth, group) {
  const go = () => tell("level", { depth, cluster: group.number });
  const line = () => [button(named(group), go, ".link"), " ", el("span.aside", count(group.size, "item"))];
  const children = state.result.levels[depth + 1]?.groups.filter((child) => child.parent === group.number);
  if (!children) return el("p.branch", line());
  // A button within a summary would take its key presses.
  const title = el(
    "summary",
    named(group),
    " ",
    el("span.aside", `${count(group.size, "item")} in ${count(children.length, "part")}`),
  );
  const parts = el("details.branch", title);
  parts.addEventListener("toggle", () => parts.append(...children.map((child) => branch(depth + 1, child))), {
    once: true,
  });
  return parts;
}

function hierarchy() {
  const { levels } = state.result;
  if (levels.length < 2) return null;
  const sizes = levels.map(({ groups }) => count(groups.length)).join(", then ");
  return el(
    "div.panel",
    { id: "hierarchy" },
    el("h3", "From coarse to fine"),
    el(
      "p.aside",
      `The items fall into ${sizes} groups. Open a group to see its parts, or choose a level at the top of the page.`,
    ),
    inParts(el("div"), levels[0].groups, 12, (group) => branch(0, group)),
  );
}

export function showCards() {
  const places = members();
  const cards = inParts(el("div.grid"), level().groups, 12, (group) => card(group, places.get(group.number)));
  fill(byId("clusters"), el("h2", "Clusters"), hierarchy(), hooks.levelControls(), cards);
}
