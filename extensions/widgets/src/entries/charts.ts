// Draws the History tab's plots. It has a bundle of its own, which is sent only when that tab is opened.

import { parse, View } from "vega";
import { compile, type TopLevelSpec } from "vega-lite";
import { Handler } from "vega-tooltip";

/** Returns what removes the chart. Its colours are those that the element has from the theme. */
export function draw(element: HTMLElement, spec: object): () => void {
  const { color, borderTopColor: line, fontFamily: font } = getComputedStyle(element);
  const guide = { labelColor: color, titleColor: color };
  const config = {
    background: "transparent",
    font,
    view: { stroke: line },
    title: { color, subtitleColor: color },
    text: { color },
    legend: guide,
    axis: { ...guide, gridColor: line, domainColor: line, tickColor: line },
  };
  const view = new View(parse(compile(spec as TopLevelSpec, { config }).spec), {
    renderer: "svg",
    container: element,
    tooltip: new Handler().call,
  });
  view.runAsync();
  return () => view.finalize();
}
