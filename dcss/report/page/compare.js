// The clusters against the columns that came with the items.
import { byId, count, day, el, fill, inParts, own, percent, setOptions, shortened, table } from "dom";
import { axis, plot, safe } from "plot";
import { colourOf, everything, inWords, items, level, members, named, state, titleOf } from "store";

const [MOST_COLUMNS, MOST_LEVELS, MOST_PLOTTED] = [10, 12, 20];
const PATTERNS = ["", "/", ".", "\\", "x", "-"];
const columns = items.columns.filter(({ kind }) => kind !== "text");
let chosen = columns.findIndex(({ kind }) => kind === "date");

const known = (column, places) => places.map((place) => column.values[place]).filter((value) => value !== null);
const ascending = (column, places) => Float64Array.from(known(column, places)).sort();
const quantile = (values, share) => values[Math.round(share * (values.length - 1))] ?? null;
const largestFirst = () => level().groups.toSorted((a, b) => b.size - a.size);

function shares(column, places) {
  const [found, values] = [column.levels.map(() => 0), known(column, places)];
  for (const value of values) found[value] += 1 / values.length;
  return found;
}

// `strength` is from -1 to 1.
export function shaded(strength, ...content) {
  const cell = el("td.number", content);
  cell.style.background = `rgb(${strength > 0 ? "240 160 50" : "80 150 225"} / ${Math.min(0.6, 0.6 * Math.abs(strength))})`;
  return cell;
}

export function byCluster(headings, cellsOf) {
  const whole = table(["Cluster", ...headings.map((name) => el("th.number", own(shortened(name, 24))))], []);
  const row = (group) => el("tr", el("th", { scope: "row" }, named(group)), cellsOf(group));
  return [whole, inParts(whole.tBodies[0], largestFirst(), 20, row)[1]];
}

// For each cluster: its typical value in words, and how far that is from the others'.
function profile(column, groups) {
  const isCategory = column.kind === "category";
  const overall = (isCategory ? shares : ascending)(column, everything);
  const describe = (places) => {
    if (isCategory) {
      const found = shares(column, places);
      const top = found.indexOf(Math.max(...found));
      return {
        words: found[top] ? `${shortened(column.levels[top], 18)} ${percent(found[top])}` : "",
        strength: 2 * (found[top] - overall[top]),
      };
    }
    const median = quantile(ascending(column, places), 0.5);
    const rank =
      (overall.findIndex((value) => value >= median) + overall.findLastIndex((value) => value <= median) + 1) / 2;
    return { words: inWords(column, median), strength: median === null ? 0 : (2 * rank) / overall.length - 1 };
  };
  const cells = new Map([...groups].map(([number, places]) => [number, describe(places)]));
  const spread = [...groups].reduce(
    (sum, [number, places]) => sum + places.length * cells.get(number).strength ** 2,
    0,
  );
  return { column, cells, spread };
}

function sideBySide() {
  const groups = members();
  const profiles = columns
    .map((column) => profile(column, groups))
    .sort((a, b) => b.spread - a.spread)
    .slice(0, MOST_COLUMNS);
  const cell = ({ words, strength }, { kind }) =>
    shaded(strength, own(words), kind !== "category" && Math.abs(strength) > 0.3 && (strength > 0 ? " ▲" : " ▼"));
  return el(
    "div.panel",
    { id: "segments" },
    el("h3", "Side by side"),
    byCluster(
      profiles.map(({ column }) => column.name),
      ({ number }) => profiles.map(({ cells, column }) => cell(cells.get(number), column)),
    ),
    el(
      "p.aside",
      "The median or the commonest value, for the columns that differ most. ▲ is high and ▼ is low among all the items.",
    ),
  );
}

function ofCategory(column, groups) {
  const cells = ({ number }) =>
    shares(column, groups.get(number))
      .slice(0, MOST_LEVELS)
      .map((share) => shaded(share, share ? percent(share) : "·"));
  return [
    byCluster(column.levels.slice(0, MOST_LEVELS), cells),
    el("p.aside", "The share of each cluster's items that have the value."),
  ];
}

function ofNumber(column, groups) {
  const shown = largestFirst().slice(0, MOST_PLOTTED).reverse();
  const values = shown.map(({ number }) => ascending(column, groups.get(number)));
  const [lowerfence, q1, median, q3, upperfence] = [0.05, 0.25, 0.5, 0.75, 0.95].map((share) =>
    values.map((own) => quantile(own, share)),
  );
  const y = shown.map((group) => safe(shortened(`${group.number}: ${titleOf(group)}`, 30)));
  const data = [{ type: "box", orientation: "h", y, lowerfence, q1, median, q3, upperfence, hoverinfo: "x" }];
  const figure = plot(column.name, () => ({
    data,
    layout: { xaxis: axis(column.name), yaxis: axis("", { type: "category" }) },
  }));
  figure.style.height = `${6 + 1.8 * shown.length}rem`;
  return [
    figure,
    el(
      "p.aside",
      `A box holds the middle half of a cluster and its whiskers 90%, for up to ${MOST_PLOTTED} of the largest.`,
    ),
  ];
}

function overTime(column, groups) {
  const times = ascending(column, everything);
  const days = (times.at(-1) - times[0]) / 86400;
  const monday = (time) => day(time - ((Math.floor(time / 86400) + 3) % 7) * 86400);
  const periods = [
    [60, "day", day],
    [400, "week", monday],
    [2500, "month", (time) => `${day(time).slice(0, 7)}-15`],
  ];
  const [, unit, periodOf] = periods.find(([most]) => days <= most) ?? [
    0,
    "year",
    (time) => `${day(time).slice(0, 4)}-07-01`,
  ];
  const trace = (name, places, marker) => {
    const counts = new Map();
    for (const period of known(column, places).map(periodOf)) counts.set(period, (counts.get(period) ?? 0) + 1);
    return { type: "bar", name, x: [...counts.keys()], y: [...counts.values()], marker };
  };
  const [shown, others] = [largestFirst().slice(0, 10), largestFirst().slice(10)];
  const data = shown.map((group, place) => {
    const marker = {
      color: colourOf(group.number),
      pattern: { shape: PATTERNS[place % PATTERNS.length], fillmode: "overlay" },
    };
    return trace(safe(shortened(`${group.number}: ${titleOf(group)}`, 30)), groups.get(group.number), marker);
  });
  if (others.length)
    data.push(
      trace(
        "all the others",
        others.flatMap(({ number }) => groups.get(number)),
        { color: "#ccd1d9" },
      ),
    );
  const layout = {
    barmode: "stack",
    xaxis: axis("", { type: "date" }),
    yaxis: axis(`items a ${unit}`),
    legend: { orientation: "h", y: -0.15 },
  };
  return plot(`The clusters over ${column.name}`, () => ({ data, layout }), ".map");
}

function against() {
  const options = columns.map(({ name, kind }, place) => [place, kind === "date" ? `${name} (over time)` : name]);
  const [select, answer] = [setOptions(el("select", { id: "column" }), options, chosen), el("div", { id: "against" })];
  select.onchange = () => {
    chosen = select.value;
    const column = columns[chosen];
    fill(answer, { category: ofCategory, number: ofNumber, date: overTime }[column.kind](column, members()));
  };
  select.onchange();
  return el("div.panel", el("div.controls", el("label", "The clusters against", select)), answer);
}

// It is worked out when it comes into view, since it reads every cell.
const observer = new IntersectionObserver(
  (entries) => {
    if (!entries.some(({ isIntersecting }) => isIntersecting)) return;
    observer.disconnect();
    const sample =
      everything.length < state.result.total &&
      el("p.aside", `From the ${count(everything.length, "item")} on this page.`);
    fill(byId("compare"), el("h2", "Compare"), sample, sideBySide(), against());
  },
  { rootMargin: "600px" },
);

export function showComparison() {
  byId("compare").hidden = byId("to-compare").hidden = !columns.length;
  if (columns.length) observer.observe(byId("compare"));
}
