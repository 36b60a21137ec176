// The last section, for those who want to check the method.
import { byId, el, fill, number, own, table } from "dom";
import { plot } from "plot";
import { state } from "store";

function measures() {
  const { trust } = state.result;
  if (!trust) return null;
  const rows = Object.keys(trust.ours).map((name) => [
    name,
    ...[trust.ours, trust.kmeans].map((all) => el("td.number", number(all[name]))),
  ]);
  const others = Object.entries(state.result.measures).map(([name, value]) => [
    name,
    el("td.number", number(value)),
    "",
  ]);
  return el(
    "div.panel",
    table(
      ["On the same features; higher is better", el("th.number", "dcss"), el("th.number", "k-means")],
      [...rows, ...others],
    ),
    el(
      "p.aside",
      `Structure is ${number(trust.structure)}: 0 where noise parts as cleanly, and 1 where nothing joins the clusters.`,
    ),
    el(
      "p.aside",
      `Agreement is ${number(trust.agreement)}: 0 where other ways of clustering give unrelated clusters, and 1 where all give these.`,
    ),
  );
}

export function showMethod() {
  const { plots, symptoms, start, version } = state.result;
  const figures = Object.entries(plots).map(([name, figure]) =>
    Object.assign(
      plot(figure.layout.title.text, () => figure),
      { id: `plot-${name}` },
    ),
  );
  const content = el(
    "details",
    { open: byId("method").querySelector("details")?.open ?? false },
    el("summary", "How the clusters were found, and the course of training"),
    el(
      "p",
      `A network maps each item to a short vector, u, and gives it a membership in each cluster, q. It started from ${start}.`,
    ),
    el("p", "Training pulls clusters apart even in noise, so the gaps in u and q are no proof of structure."),
    el(
      "ul",
      symptoms.map((symptom) => el("li", own(symptom))),
    ),
    measures(),
    el("div.grid", figures),
  );
  fill(
    byId("method"),
    el("h2", "Method"),
    content,
    el("p.aside", `Made by dcss ${version}. This page holds your items, so share it as you would the data.`),
  );
}
