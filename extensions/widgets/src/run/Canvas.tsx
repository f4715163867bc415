/** A run's graph on the canvas, laid out to suit the width of the view. */
import { useMemo, useRef } from "react";
import { Canvas as GraphCanvas } from "../canvas/Canvas";
import { type Box, isTerminal, type Size, textWidth } from "../canvas/geometry";
import { type Layout, layOut } from "../canvas/layout";
import type { DrawnEdge, DrawnNode } from "../canvas/shapes";
import { fittingZoom, MARGIN, READABLE_ZOOM, useSize } from "../canvas/viewport";
import { type Drawing, isOpen, type RunNode, typeName } from "./state";

const TALLEST = 564;
const SHORTEST = 120;
const COMFORTABLE_ZOOM = 0.85;

interface Props {
  drawing: Drawing;
  chosen: string | undefined;
  choose: (id: string) => void;
}

export function Canvas(props: Props) {
  const frame = useRef<HTMLDivElement>(null);
  const size = useSize(frame);
  return <div ref={frame}>{size && <LaidOut {...props} width={size.width} />}</div>;
}

function LaidOut({ drawing, chosen, choose, width }: Props & { width: number }) {
  const largest = { width, height: TALLEST };
  const shape = JSON.stringify([drawing.nodes.map((n) => [n.id, n.title]), drawing.edges.map((e) => e.id)]);
  // biome-ignore lint/correctness/useExhaustiveDependencies: a change of status moves nothing
  const layout = useMemo(() => bestLayout(drawing, largest), [shape, Math.round(width / 100)]);
  const zoom = Math.max(fittingZoom(layout, largest), READABLE_ZOOM);

  const nodes = drawing.nodes.map((node) =>
    drawn(node, layout.boxes.get(node.id) as Box, node.id === chosen),
  );
  const edges = drawing.edges.flatMap(({ id, source, target, label, exceptional, taken }): DrawnEdge[] => {
    const route = layout.routes.get(id);
    const look = { label, tooltip: label, isExceptional: exceptional, isTaken: taken };
    return route ? [{ id, name: id, source, target, route, ...look }] : [];
  });
  return (
    <div style={{ height: Math.max(Math.min(layout.height * zoom + 2 * MARGIN, TALLEST), SHORTEST) }}>
      <GraphCanvas {...{ nodes, edges }} focus={drawing.focus} followLabel="Follow run" chooseNode={choose} />
    </div>
  );
}

function drawn(node: RunNode, box: Box, isChosen: boolean): DrawnNode {
  const { id, type, title, progress, activity, map } = node;
  const counted = progress ?? (map && isOpen(node.status) ? { done: map.done, total: map.items } : null);
  const state = counted
    ? `${counted.done.toLocaleString()} of ${counted.total.toLocaleString()} done`
    : (activity?.words ?? node.origin ?? node.status);
  const [times, failures] = map ? [map.items, map.failed] : [node.visits, node.failures];
  const count = `×${times.toLocaleString()}${failures ? `, ${failures.toLocaleString()} failed` : ""}`;
  return {
    ...{ id, name: id, box, type, title, tooltip: title, isChosen, progress },
    caption: [typeName(node), state].filter(Boolean).join(" · "),
    status: node.status ?? "unvisited",
    isCurrent: isOpen(node.status),
    hasWarning: node.warned,
    share: map && isOpen(node.status) ? map.done / map.items : activity?.share,
    badge: map || times > 1 ? { text: count, status: failures ? "failed" : "" } : undefined,
  };
}

/** From left to right, unless that is hard to read and a layout from top to bottom is larger. */
function bestLayout({ nodes, edges }: Drawing, frame: Size): Layout {
  const outline = { nodes: nodes.map((node) => ({ ...node, size: sizeOf(node) })), edges };
  const across = layOut(outline, "across");
  if (fittingZoom(across, frame) >= COMFORTABLE_ZOOM) return across;
  const down = layOut(outline, "down");
  return fittingZoom(down, frame) > fittingZoom(across, frame) * 1.1 ? down : across;
}

function sizeOf(node: RunNode): Size {
  const title = textWidth(node.title, "600 12px");
  if (isTerminal(node)) return { width: Math.min(title + 26, 150), height: 28 };
  // Wide enough for any status, so that no node moves as the run goes on.
  const items = node.map?.items.toLocaleString();
  const longest = items ? `${items} of ${items} done` : "completed";
  const state = textWidth(`${typeName(node)} · ${longest}`, "11px");
  return { width: Math.min(Math.max(title, state) + 24, 190), height: 42 };
}
