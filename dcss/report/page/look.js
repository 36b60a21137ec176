// One item: its picture, curves or text, or else its first columns.
import { el, number, own } from "dom";
import { inWords, items } from "store";

const SHOWN_COLUMNS = 6;

export function curves(channels) {
  const make = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const svg = make("svg");
  svg.setAttribute("class", "curve");
  svg.setAttribute("viewBox", "0 -2 100 104");
  svg.setAttribute("preserveAspectRatio", "none");
  for (const heights of channels) {
    const points = heights.map((height, step) => `${(100 * step) / (heights.length - 1 || 1)},${100 - height}`);
    svg.appendChild(make("polyline")).setAttribute("points", points.join(" "));
  }
  return svg;
}

export const picture = (data, id) => el("img", { src: `data:image/jpeg;base64,${data}`, alt: id, title: id });

export const cellsOf = (columns, place) =>
  columns.map((column) => [column.name, inWords(column, column.values[place])]);

export function previewOf(place) {
  const cells = cellsOf(items.columns, place);
  return {
    id: items.ids[place],
    text: items.texts?.[place],
    picture: items.pictures?.[place],
    curve: items.curves?.[place],
    cells,
  };
}

export function look({ id, text, picture: data, curve, cells }, isWhole = false) {
  const filled = cells.filter(([, value]) => value).slice(0, isWhole ? 30 : SHOWN_COLUMNS);
  const facts = filled.map(([name, value]) =>
    el(isWhole ? "div" : "span.fact", el("span.aside", `${name} `), own(value)),
  );
  return el(
    isWhole ? "div.item.whole" : "div.item",
    el("div.id", own(id)),
    data && picture(data, id),
    curve && [curves(curve.heights), isWhole && el("p.aside", `from ${number(curve.low)} to ${number(curve.high)}`)],
    text && el("div.text", { dir: "auto" }, text),
    (isWhole || !(text || data || curve)) && el("div.text", facts),
  );
}
