import { ReactFlow, type Viewport } from "@xyflow/react";
import { useEffect, useMemo, useRef, useState } from "react";
import { UNOBTRUSIVE } from "../shared/canvas";
import { Button } from "../shared/parts";
import { type Box, bestLayout, fittingZoom, type Layout, type Size } from "./layout";
import { EdgeShape, type FlowEdge, type FlowNode, NodeShape } from "./shapes";
import type { Drawing } from "./state";
import "@xyflow/react/dist/base.css";

const MARGIN = 22;
const TALLEST = 520;
const SMALLEST_ZOOM = 0.65;
const nodeTypes = { step: NodeShape };
const edgeTypes = { route: EdgeShape };

interface Props {
  drawing: Drawing;
  chosen: string | undefined;
  choose: (id: string) => void;
}

export function Canvas(props: Props) {
  const frame = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(0);
  useEffect(() => {
    // A hidden notebook reports no width; the last one is kept, and with it the user's pan and zoom.
    const observer = new ResizeObserver(([entry]) => setWidth((last) => entry?.contentRect.width || last));
    if (frame.current) observer.observe(frame.current);
    return () => observer.disconnect();
  }, []);
  return (
    <div className="ax-canvas" ref={frame}>
      {width > 0 && <Flow {...props} width={width} />}
    </div>
  );
}

function Flow({ drawing, chosen, choose, width }: Props & { width: number }) {
  const room = { width: Math.max(width - 2 * MARGIN, 1), height: TALLEST };
  const shape = JSON.stringify([drawing.nodes.map((n) => [n.id, n.title]), drawing.edges.map((e) => e.id)]);
  // biome-ignore lint/correctness/useExhaustiveDependencies: a change of status moves nothing
  const layout = useMemo(() => bestLayout(drawing, room), [shape, Math.round(width / 100)]);
  const zoom = Math.max(fittingZoom(layout, room), SMALLEST_ZOOM);
  const frame = { width, height: Math.max(Math.min(layout.height * zoom, TALLEST) + 2 * MARGIN, 120) };

  // The view follows the run until the user moves it.
  const [moved, setMoved] = useState<Viewport | null>(null);
  const viewport = moved ?? following(layout, layout.boxes.get(drawing.focus ?? ""), zoom, frame);

  const newestChoose = useRef(choose);
  newestChoose.current = choose;
  const nodes = useKept(
    () =>
      drawing.nodes.map((node): FlowNode => {
        const { x, y, ...size } = layout.boxes.get(node.id) as Box;
        const data = { node, chosen: node.id === chosen, choose: (id: string) => newestChoose.current(id) };
        return { id: node.id, type: "step", position: { x, y }, ...size, measured: size, data };
      }),
    [drawing, layout, chosen],
  );
  const edges = useKept(
    () =>
      drawing.edges.map((edge): FlowEdge => {
        const { id, source, target } = edge;
        const route = layout.routes.get(id);
        return { id, type: "route", source, target, data: route && { edge, route } };
      }),
    [drawing, layout],
  );

  return (
    <div style={{ height: frame.height }}>
      <ReactFlow
        nodes={nodes}
        edges={edges}
        nodeTypes={nodeTypes}
        edgeTypes={edgeTypes}
        viewport={viewport}
        // A click is a move too, by nothing.
        onMove={(event, to) => event && (to.x !== viewport.x || to.y !== viewport.y) && setMoved(to)}
        minZoom={0.05}
        nodesDraggable={false}
        {...UNOBTRUSIVE}
      />
      <div className="ax-row ax-zoom">
        {moved && <Button onClick={() => setMoved(null)}>Follow run</Button>}
        <Button label="Zoom out" onClick={() => setMoved(zoomed(viewport, 1 / 1.4, frame))}>
          −
        </Button>
        <Button label="Zoom in" onClick={() => setMoved(zoomed(viewport, 1.4, frame))}>
          +
        </Button>
      </div>
    </div>
  );
}

/** React Flow redraws whatever is a new object, so the items that have not changed stay the old ones. */
function useKept<Item>(make: () => Item[], dependencies: unknown[]) {
  const kept = useRef(new Map<string, Item>());
  return useMemo(() => {
    const keyed = make().map((item) => [JSON.stringify(item), item] as const);
    kept.current = new Map(keyed.map(([key, item]) => [key, kept.current.get(key) ?? item]));
    return [...kept.current.values()];
    // biome-ignore lint/correctness/useExhaustiveDependencies: they are the caller's
  }, dependencies);
}

/** Centres the layout or, where it does not fit, comes as near to centring `focus` as its ends allow. */
function following(layout: Layout, focus: Box | undefined, zoom: number, frame: Size): Viewport {
  const offset = (axis: "x" | "y", side: keyof Size) => {
    const spare = frame[side] - layout[side] * zoom;
    if (spare >= MARGIN) return spare / 2;
    const centre = focus ? (focus[axis] + focus[side] / 2) * zoom : 0;
    return Math.min(Math.max(frame[side] / 2 - centre, spare - MARGIN), MARGIN);
  };
  return { x: offset("x", "width"), y: offset("y", "height"), zoom };
}

function zoomed({ x, y, zoom }: Viewport, factor: number, frame: Size): Viewport {
  const about = (centre: number, offset: number) => centre - (centre - offset) * factor;
  return { x: about(frame.width / 2, x), y: about(frame.height / 2, y), zoom: zoom * factor };
}
