// What the page holds, and what the reader has chosen. An item is known by its place in `items.ids`.
import { byId, day, el, number, own } from "dom";

const parsed = (id) => JSON.parse(byId(id).textContent);
export const items = parsed("items-data");
export const placeOfRow = new Map(items.rows.map((row, place) => [row, place]));
export const everything = items.rows.map((_, place) => place);
export const state = { result: parsed("result-data"), level: 0, matches: everything, region: null };
// The review page adds its controls through these.
export const hooks = {
  cardControls: () => [],
  levelControls: () => [],
  listControls: () => [],
  itemControl: () => null,
};

const events = new EventTarget();
export const on = (name, listener) => events.addEventListener(name, (event) => listener(event.detail));
export const tell = (name, detail) => events.dispatchEvent(new CustomEvent(name, { detail }));

export const level = () => state.result.levels[state.level];
export const isMain = () => state.level === state.result.main;
export const clusterOf = (place) => level().labels[place];
export const titleOf = (group) => group.name || `Cluster ${group.number}`;
export const choicesOf = (groups) => groups.map((group) => [group.number, `${group.number}: ${titleOf(group)}`]);

export function colourOf(cluster) {
  return state.result.palette[cluster % state.result.palette.length];
}

// The number always stands with the colour, so that nothing rests on telling colours apart.
export function badge(cluster) {
  const element = el("span.badge", cluster);
  const [red, green, blue] = [1, 3, 5].map((at) => Number.parseInt(colourOf(cluster).slice(at, at + 2), 16));
  element.style.setProperty("--own", colourOf(cluster));
  element.style.setProperty("--on", 0.3 * red + 0.59 * green + 0.11 * blue > 125 ? "black" : "white");
  return element;
}

export const named = (group) => [badge(group.number), " ", own(titleOf(group))];

// For each cluster of the level, its items on this page.
export function members() {
  const found = new Map(level().groups.map((group) => [group.number, []]));
  for (const place of everything) found.get(clusterOf(place)).push(place);
  return found;
}

export function inWords(column, value) {
  if (value === null) return "";
  if (column.kind === "category") return column.levels[value];
  if (column.kind === "date") return day(value);
  return column.kind === "number" ? number(value) : value;
}
