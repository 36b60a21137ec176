// The map, which shows the items of the list, and narrows the list to a region.
import { byId, el, fill } from "dom";
import { look, previewOf } from "look";
import { draw } from "plot";
import { clusterOf, colourOf, everything, items, level, members, named, on, state, tell } from "store";

const MOST_POINTS = 2000;
const MOST_LABELS = 40;
const SYMBOLS = ["circle", "square", "diamond", "triangle-up", "cross", "triangle-down", "x"];
export const BARE = {
  xaxis: { visible: false },
  yaxis: { visible: false },
  showlegend: false,
  margin: { l: 8, r: 8, t: 8, b: 8 },
};

// Evenly spread, whatever rhythm the input's order has.
const thinned = (places, most) => places.filter((place) => (place * 0.6180339887) % 1 < most / places.length);
const positions = (places) => ({ x: places.map((place) => items.x[place]), y: places.map((place) => items.y[place]) });
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

export function middleOf(places) {
  const { x, y } = positions(places);
  return { x: median(x), y: median(y) };
}

function edges(places) {
  const drawn = new Set(places);
  const ends = places.flatMap((place) =>
    items.links[place].filter((other) => drawn.has(other)).flatMap((other) => [place, other, -1]),
  );
  return { ...positions(ends), mode: "lines", line: { color: "#d3d8e0", width: 0.6 }, hoverinfo: "skip" };
}

function figure() {
  const shown = thinned(state.matches, MOST_POINTS);
  const marker = {
    color: shown.map((place) => colourOf(clusterOf(place))),
    symbol: shown.map((place) => SYMBOLS[clusterOf(place) % SYMBOLS.length]),
    size: shown.length < 400 ? 9 : 5.5,
    opacity: 0.85,
  };
  const rest = state.matches.length < everything.length ? thinned(everything, MOST_POINTS / 2) : [];
  const data = [
    { ...positions(rest), mode: "markers", marker: { color: "#dfe3e9", size: 4 }, hoverinfo: "skip" },
    items.links ? edges(shown) : {},
    { ...positions(shown), mode: "markers", marker, customdata: shown, hoverinfo: "none" },
  ];
  const present = new Set(shown.map(clusterOf));
  const largest = [...members()].filter(([number]) => present.has(number)).sort((a, b) => b[1].length - a[1].length);
  const annotations = largest.slice(0, MOST_LABELS).map(([number, places]) => ({
    ...middleOf(places),
    text: `<b>${number}</b>`,
    showarrow: false,
    bgcolor: "#ffffffcc",
  }));
  return { data, layout: { ...BARE, annotations, dragmode: "lasso", hovermode: "closest" } };
}

function within({ x, y }, place) {
  const [across, up] = [items.x[place], items.y[place]];
  const crosses = (at) => {
    const before = (at || x.length) - 1;
    return y[at] > up !== y[before] > up && across < x[at] + ((x[before] - x[at]) * (up - y[at])) / (y[before] - y[at]);
  };
  return x.filter((_, at) => crosses(at)).length % 2 === 1;
}

function listen(map) {
  const tip = byId("tip");
  map.on("plotly_hover", ({ points: [{ customdata: place }], event }) => {
    const group = level().groups.find(({ number }) => number === clusterOf(place));
    fill(tip, el("p", named(group)), look(previewOf(place))).hidden = false;
    tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20))}px`;
    tip.style.top = `${Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 8)}px`;
  });
  map.on("plotly_unhover", () => {
    tip.hidden = true;
  });
  map.on("plotly_click", ({ points: [{ customdata }] }) => tell("region", (place) => place === customdata));
  map.on(
    "plotly_selected",
    (chosen) => chosen?.lassoPoints && tell("region", (place) => within(chosen.lassoPoints, place)),
  );
}

let timer;
on("matches", () => {
  // Typing stays quick, as the map waits for a pause.
  clearTimeout(timer);
  timer = setTimeout(() => draw(byId("map"), figure, listen), 250);
});
