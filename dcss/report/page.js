const { plots, items } = JSON.parse(document.getElementById("content").textContent);
const tip = document.getElementById("tip");

// Users' text only ever enters through textContent.
function line(text, className = "") {
  return Object.assign(document.createElement("div"), { textContent: text, className, dir: "auto" });
}

function curve(points) {
  const make = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const svg = make("svg");
  svg.setAttribute("class", "curve");
  svg.setAttribute("viewBox", "0 -1 100 42");
  svg.setAttribute("preserveAspectRatio", "none");
  svg.appendChild(make("polyline")).setAttribute("points", points);
  return svg;
}

function show({ points, event }) {
  const item = items[points[0].customdata];
  tip.replaceChildren(line(item.id, "id"), line(item.text));
  if (item.picture) tip.append(Object.assign(new Image(), { src: item.picture }));
  if (item.curve) tip.append(curve(item.curve));
  tip.append(line(`cluster ${item.cluster}, confidence ${item.confidence}`, "aside"));
  tip.hidden = false;
  tip.style.left = `${Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20)}px`;
  tip.style.top = `${Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 8)}px`;
}

for (const element of document.querySelectorAll(".plot")) {
  const { data, layout } = plots[element.id];
  const isMap = "customdata" in data[0];
  if (isMap) data[0].hoverinfo = "none";
  Plotly.newPlot(element, data, layout, { responsive: true, displayModeBar: false });
  if (isMap) {
    element.on("plotly_hover", show);
    element.on("plotly_unhover", () => (tip.hidden = true));
  }
}
