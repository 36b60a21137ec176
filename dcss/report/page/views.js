// What only some kinds of data have: a calendar, links between clusters, markers, and copies.
import { byCluster, shaded } from "compare";
import { byId, count, day, el, fill, inParts, own, percent, shortened, table } from "dom";
import { look, previewOf } from "look";
import { BARE, middleOf } from "map";
import { plot, safe } from "plot";
import {
  badge,
  clusterOf,
  colourOf,
  everything,
  items,
  level,
  members,
  named,
  placeOfRow,
  state,
  titleOf,
} from "store";

const DAY = 86400;
const panel = (id, title, ...content) => [el("h2", title), el("div.panel", { id }, content)];

function year(days, commonest) {
  const first = Date.UTC(day(days[0] * DAY).slice(0, 4)) / 1000 / DAY;
  const labels = [day(first * DAY).slice(0, 4), "Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
  const cells = labels.map((label) => el("span", label));
  for (let monday = days[0] - ((days[0] + 3) % 7); monday <= days.at(-1); monday += 7) {
    const sunday = new Date((monday + 6) * DAY * 1000);
    cells.push(
      el("span", sunday.getUTCDate() <= 7 && sunday.toLocaleString("en", { month: "short", timeZone: "UTC" })),
    );
    for (let date = monday; date < monday + 7; date++) {
      const isKnown = commonest.has(date) && date >= days[0] && date <= days.at(-1);
      cells.push(isKnown ? Object.assign(badge(commonest.get(date)), { title: day(date * DAY) }) : el("span"));
    }
  }
  return el("div.calendar.year", cells);
}

function calendar(dates) {
  const byDay = Map.groupBy(everything, (place) => Math.floor(dates[place] / DAY));
  const mode = (places) => [...Map.groupBy(places, clusterOf)].sort((a, b) => b[1].length - a[1].length)[0][0];
  const commonest = new Map([...byDay].map(([date, places]) => [date, mode(places)]));
  const years = Map.groupBy(
    [...byDay.keys()].sort((a, b) => a - b),
    (date) => day(date * DAY).slice(0, 4),
  );
  const shown = new Set(commonest.values());
  const key = level()
    .groups.filter(({ number }) => shown.has(number))
    .slice(0, 20)
    .map((group) => [named(group), " \u2003"]);
  const note = el("p.aside", "Each day shows its commonest cluster.");
  return panel(
    "calendar",
    "The calendar",
    inParts(el("div"), [...years.values()], 4, (days) => year(days, commonest)),
    el("p", key),
    note,
  );
}

function network(links) {
  const groups = new Map(level().groups.map((group) => [group.number, group]));
  const make = () => {
    const middles = new Map([...members()].map(([number, places]) => [number, middleOf(places)]));
    const shown = level()
      .groups.toSorted((a, b) => b.size - a.size)
      .slice(0, 60)
      .filter(({ number }) => middles.get(number).x !== undefined);
    const drawn = links
      .filter((link) => link.slice(0, 2).every((end) => shown.includes(groups.get(end))))
      .slice(0, 150);
    const lines = drawn.map(([a, b, weight]) => ({
      x: [middles.get(a).x, middles.get(b).x],
      y: [middles.get(a).y, middles.get(b).y],
      mode: "lines",
      line: { width: 0.5 + (7 * weight) / drawn[0][2], color: "#aab2bf" },
      hoverinfo: "skip",
    }));
    const discs = {
      x: shown.map(({ number }) => middles.get(number).x),
      y: shown.map(({ number }) => middles.get(number).y),
      mode: "markers+text",
      text: shown.map(({ number }) => `<b>${number}</b>`),
      textfont: { shadow: "0 0 3px white, 0 0 3px white, 0 0 3px white", color: "black" },
      hovertext: shown.map((group) => safe(shortened(titleOf(group), 60))),
      hoverinfo: "text",
      marker: {
        opacity: 1,
        color: shown.map(({ number }) => colourOf(number)),
        size: shown.map(({ size }) => 14 + 40 * Math.sqrt(size / shown[0].size)),
      },
    };
    return { data: [...lines, discs], layout: BARE };
  };
  const rows = links
    .slice(0, 10)
    .map(([a, b, weight]) => [named(groups.get(a)), named(groups.get(b)), el("td.number", count(weight))]);
  const strongest = el("div", table(["The strongest ties", "", el("th.number", "Edges, or their weight")], rows));
  const note = el(
    "p.aside",
    "A disc is a community, as large as it has nodes. A line is as thick as there are edges between two.",
  );
  return panel(
    "network",
    "Between the communities",
    el("div.explorer", plot("The links between the communities", make, ".map"), strongest),
    note,
  );
}

function grid({ title, headings, shares, caption }) {
  const cells = ({ number }) => shares[number].map((share) => shaded(share, percent(share)));
  return panel("grid", title, byCluster(headings, cells), el("p.aside", caption));
}

function copies(groups) {
  const held = groups.map((rows) => rows.filter((row) => placeOfRow.has(row))).filter((rows) => rows.length > 1);
  const set = (rows) =>
    el(
      "div.card",
      el(
        "div.pictures",
        rows.slice(0, 6).map((row) => look(previewOf(placeOfRow.get(row)))),
      ),
    );
  const note = el(
    "p.aside",
    own(
      `${count(groups.length, "set")} of copies, each with its largest picture first. duplicates.csv lists them all.`,
    ),
  );
  return panel("copies", "Duplicates", note, inParts(el("div.grid"), held, 6, set));
}

export function showViews() {
  const dates = items.columns.find(({ name }) => name === state.result.calendar);
  fill(
    byId("views"),
    dates && calendar(dates.values),
    level().links.length > 0 && network(level().links),
    level().grid && grid(level().grid),
    state.result.copies.length > 0 && copies(state.result.copies),
  );
}
