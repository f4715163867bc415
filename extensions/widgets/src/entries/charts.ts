// Draws the History tab's plots. It has a bundle of its own, which is sent only when that tab is opened.

import { parse, View } from "vega";
import { compile, type TopLevelSpec } from "vega-lite";
import { Handler } from "vega-tooltip";

type Spec = Record<string, unknown>;

const NARROW_PX = 560;
const WIDEST_PX = 1100;

// With `currentColor` the browser follows a change of theme by itself.
const color = "currentColor";
const guide = { labelColor: color, titleColor: color };

/**
 * Draws the chart for an element of that width, and returns what removes it.
 * `pick` gets the data of a mark that is clicked.
 */
export function draw(
  element: HTMLElement,
  spec: Spec,
  width: number,
  pick: (datum: Spec) => void,
): () => void {
  const isNarrow = width < NARROW_PX;
  const config = {
    background: "transparent",
    font: getComputedStyle(element).fontFamily,
    view: { stroke: null },
    text: { color },
    style: { "guide-label": { fill: color } },
    legend: { ...guide, orient: "bottom", columns: isNarrow ? 2 : 0 },
    // Vega's own labels would show half past midnight as 12:30.
    axisTemporal: { format: { hours: "%H:%M", minutes: "%H:%M" }, formatType: "time" },
    axis: {
      ...guide,
      ...{ gridColor: color, domainColor: color, tickColor: color },
      ...{ gridOpacity: 0.12, domainOpacity: 0.4, tickOpacity: 0.4 },
    },
  };
  const fitted = { ...fit(spec, Math.min(width, WIDEST_PX)), config: {} };
  const view = new View(parse(compile(fitted as TopLevelSpec, { config: config as never }).spec), {
    renderer: "svg",
    container: element,
    tooltip: new Handler().call,
  });
  view.addEventListener("click", (_, item) => item?.datum && pick(item.datum));
  view.runAsync();
  return () => view.finalize();
}

function fit(original: Spec, width: number): Spec {
  // A graph is laid out in pixels, so it keeps its size and scrolls.
  if ("view" in original) return original;
  const labels = Math.round(width * 0.35);
  const spec = JSON.parse(JSON.stringify(original), (key, value) => {
    if (key === "labelLimit") return labels;
    return key === "width" && typeof value === "number" ? undefined : value;
  });
  if (!spec.hconcat) return { ...spec, width, autosize: { type: "fit-x", contains: "padding" } };
  // Vega-Lite cannot fit charts that stand side by side.
  const each = Math.max((width - Math.min(labels, 150) - 120) / spec.hconcat.length, 70);
  return { ...spec, hconcat: spec.hconcat.map((part: Spec) => ({ ...part, width: each })) };
}
