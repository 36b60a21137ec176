// Building elements, and writing numbers. Users' text only ever enters the page as text nodes.

export const byId = (id) => document.getElementById(id);

export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(3).filter((child) => child || child === 0));
  return element;
}

export const button = (label, onclick, kind = "") => el(`button${kind}`, { type: "button", onclick }, label);
export const own = (text) => el("bdi", text);

export function table(headings, rows) {
  const cell = (tag) => (content) => (content?.matches?.("td, th") ? content : el(tag, content));
  const body = el(
    "tbody",
    rows.map((row) => el("tr", row.map(cell("td")))),
  );
  return el("table", headings && el("thead", el("tr", headings.map(cell("th")))), body);
}

export function setOptions(select, options, chosen) {
  fill(
    select,
    options.map(([value, label]) => el("option", { value }, label)),
  );
  if (options.some(([value]) => String(value) === String(chosen))) select.value = chosen;
  return select;
}

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const SMALL = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

export function number(value) {
  if (Number.isInteger(value) && value > 1800 && value < 2200) return String(value); // most likely a year
  return (Math.abs(value) >= 100 ? WHOLE : SMALL).format(value);
}

export const count = (value, noun) => WHOLE.format(value) + (noun ? ` ${noun}${value === 1 ? "" : "s"}` : "");
export const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);
export const day = (seconds) => new Date(1000 * seconds).toISOString().slice(0, 10);
export const shortened = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);

// A long list, a part at a time.
export function inParts(container, entries, size, draw) {
  const more = button("Show more", extend);
  function extend() {
    const shown = container.childElementCount;
    container.append(...entries.slice(shown, shown + size).map(draw));
    more.hidden = container.childElementCount >= entries.length;
  }
  extend();
  return [container, el("p", more)];
}
