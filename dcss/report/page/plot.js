// Plotly is large, so it is started only once a plot comes into view.
import { byId, el } from "dom";

const FRAME = { font: { family: "system-ui, sans-serif", size: 12 }, margin: { l: 50, r: 10, t: 10, b: 40 } };
const waiting = new WeakMap();

// Plotly reads its texts as HTML.
export const safe = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
export const axis = (title, more) => ({
  title: { text: safe(title) },
  automargin: true,
  exponentformat: "none",
  ...more,
});

async function render(element) {
  if (!window.Plotly) document.head.append(el("script", byId("plotly-code").textContent));
  const { make, ready } = waiting.get(element);
  const { data, layout } = make();
  const isFirst = !element.data;
  await window.Plotly.react(element, data, { ...FRAME, ...layout }, { responsive: true, displayModeBar: false });
  if (isFirst) ready?.(element);
}

const observer = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    if (!isIntersecting) continue;
    observer.unobserve(target);
    setTimeout(() => render(target));
  }
});

export function draw(element, make, ready) {
  waiting.set(element, { make, ready });
  observer.observe(element);
  return element;
}

export const plot = (label, make, kind = "") => draw(el(`div.plot${kind}`, { role: "img", ariaLabel: label }), make);
