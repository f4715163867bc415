import { Background, ReactFlow, type ReactFlowInstance } from "@xyflow/react";
import { useEffect, useMemo, useRef, useState } from "react";
import { UNOBTRUSIVE } from "../shared/canvas";
import { Button } from "../shared/parts";
import { type Box, boundsOf, bowsOf, centre, edgeCaption, endsOf, isTerminal } from "./geometry";
import { edgesOf, type Item, nodesOf, type Point, titleOf } from "./graph";
import { asText, at, type JsonObject } from "./json";
import { NODE_TYPES } from "./nodeTypes";
import { keyOf, type Located } from "./problems";
import { EdgeShape, type Flag, type FlowEdge, type FlowNode, NodeShape } from "./shapes";
import "@xyflow/react/dist/base.css";
import "./canvas.css";

export const DRAGGED_TYPE = "application/x-axiom-node";
const MARGIN = 28;
const READABLE_ZOOM = 0.6;
const nodeTypes = { step: NodeShape };
const edgeTypes = { route: EdgeShape };

interface Props {
  graph: unknown;
  boxes: Box[];
  problems: Map<string, Located[]>;
  chosen: Item | null;
  /** The view starts afresh when this changes. */
  arrangement: number;
  choose: (item: Item | null) => void;
  enter: (node: number) => void;
  move: (node: number, to: Point) => void;
  connect: (source: number, target: number) => void;
  drop: (type: string, at: Point) => void;
}

export function Canvas(props: Props) {
  const { graph, boxes, problems, chosen } = props;
  const frame = useRef<HTMLDivElement>(null);
  const [flow, setFlow] = useState<ReactFlowInstance<FlowNode, FlowEdge> | null>(null);
  const [dragged, setDragged] = useState<{ index: number; to: Point } | null>(null);
  const reuse = useReuse();

  const ends = useMemo(() => endsOf(graph), [graph]);
  // biome-ignore lint/correctness/useExhaustiveDependencies: typing in a form moves nothing
  const bows = useMemo(() => bowsOf(graph, boxes), [boxes]);
  const boxOf = (index: number) => ({
    ...(boxes[index] as Box),
    ...(dragged?.index === index && dragged.to),
  });
  const common = (item: Item, { id }: JsonObject) => ({
    id: asText(id),
    chosen: chosen !== null && keyOf(chosen) === keyOf(item),
    flag: flagOf(problems.get(keyOf(item))),
  });

  const nodes = nodesOf(graph).map((node, index) => {
    const { x, y, ...size } = boxOf(index);
    const data = {
      ...common({ list: "nodes", index }, node),
      type: asText(node.type),
      title: titleOf(node),
      caption: captionOf(node),
    };
    return reuse<FlowNode>({
      id: `${index}`,
      type: "step",
      position: { x, y },
      ...size,
      measured: size,
      data,
    });
  });
  const edges = edgesOf(graph).flatMap((edge, index) => {
    if (!ends[index]) return [];
    const { source, target } = ends[index];
    const route = { from: boxOf(source), to: boxOf(target), bow: bows[index] ?? 0 };
    const look = { caption: edgeCaption(edge), exceptional: Boolean(edge.isTimeout || edge.isError) };
    const data = { ...common({ list: "edges", index }, edge), ...route, ...look };
    return reuse<FlowEdge>({
      id: `e${index}`,
      type: "route",
      ariaLabel: `From ${asText(edge.source)} to ${asText(edge.target)}`,
      source: `${source}`,
      target: `${target}`,
      data,
    });
  });

  /** Shows all of the graph or, if that takes a zoom below `least`, the part where it starts. */
  function fit(least: number) {
    if (!flow || !frame.current || boxes.length === 0) return;
    const [all, { clientWidth: width, clientHeight: height }] = [boundsOf(boxes), frame.current];
    const fitting = Math.min(1, (width - 2 * MARGIN) / all.width, (height - 2 * MARGIN) / all.height);
    const zoom = Math.max(fitting, least);
    const start = centre(boxes[nodesOf(graph).findIndex((node) => node.type === "start")] ?? all);
    const offset = (room: number, from: number, length: number, focus: number) => {
      const spare = room - length * zoom;
      const near = Math.min(Math.max(room / 2 - (focus - from) * zoom, spare - MARGIN), MARGIN);
      return (spare >= MARGIN ? spare / 2 : near) - from * zoom;
    };
    flow.setViewport({
      x: offset(width, all.x, all.width, start.x),
      y: offset(height, all.y, all.height, start.y),
      zoom,
    });
  }

  function reveal(item: Item) {
    const box = boxes[item.list === "nodes" ? item.index : (ends[item.index]?.source ?? -1)];
    if (!flow || !frame.current || !box) return;
    const middle = centre(box);
    const [{ x, y }, seen] = [flow.flowToScreenPosition(middle), frame.current.getBoundingClientRect()];
    if (x < seen.left || x > seen.right || y < seen.top || y > seen.bottom) {
      flow.setCenter(middle.x, middle.y, { zoom: flow.getZoom() });
    }
  }

  const shown = useIsShown(frame);
  // The view keeps up with a growing graph until the user moves it.
  const moved = useRef(false);
  // biome-ignore lint/correctness/useExhaustiveDependencies: only a new layout takes the view back
  useEffect(() => {
    moved.current = false;
  }, [props.arrangement]);
  // biome-ignore lint/correctness/useExhaustiveDependencies: typing and dragging leave the view alone
  useEffect(() => void (moved.current || fit(READABLE_ZOOM)), [flow, shown, props.arrangement, boxes.length]);
  const zoomBy = (factor: number) => {
    moved.current = true;
    flow?.zoomTo(flow.getZoom() * factor);
  };
  // biome-ignore lint/correctness/useExhaustiveDependencies: likewise
  useEffect(() => void (chosen && reveal(chosen)), [flow, chosen && keyOf(chosen)]);

  return (
    <div
      className="ax-ed-canvas"
      ref={frame}
      role="application"
      aria-label="Graph"
      // biome-ignore lint/a11y/noNoninteractiveTabindex: it takes the keys that act on what is selected
      tabIndex={0}
      onPointerDownCapture={() => frame.current?.focus({ preventScroll: true })}
    >
      {shown && (
        <ReactFlow
          // Until there is a view to fit, the graph would sit in the corner, and jump from under the pointer.
          nodes={flow ? nodes : []}
          edges={flow ? edges : []}
          nodeTypes={nodeTypes}
          edgeTypes={edgeTypes}
          onInit={setFlow}
          onMove={(event) => {
            moved.current ||= Boolean(event);
          }}
          onNodeClick={(_, node) => props.choose({ list: "nodes", index: Number(node.id) })}
          onNodeDoubleClick={(_, node) => node.data.type === "region" && props.enter(Number(node.id))}
          onEdgeClick={(_, edge) => props.choose({ list: "edges", index: Number(edge.id.slice(1)) })}
          onPaneClick={() => props.choose(null)}
          onNodeDrag={(_, node) => setDragged({ index: Number(node.id), to: node.position })}
          onNodeDragStop={(_, node) => {
            moved.current = true;
            props.move(Number(node.id), node.position);
            setDragged(null);
          }}
          onConnect={({ source, target }) => props.connect(Number(source), Number(target))}
          onDragOver={(event) => event.dataTransfer.types.includes(DRAGGED_TYPE) && event.preventDefault()}
          onDrop={({ dataTransfer, clientX: x, clientY: y }) =>
            flow && props.drop(dataTransfer.getData(DRAGGED_TYPE), flow.screenToFlowPosition({ x, y }))
          }
          minZoom={0.02}
          nodeDragThreshold={3}
          connectOnClick={false}
          {...UNOBTRUSIVE}
        >
          <Background gap={20} />
        </ReactFlow>
      )}
      <div className="ax-row ax-ed-zoom">
        <Button onClick={() => fit(0.02)}>Fit</Button>
        <Button label="Zoom out" onClick={() => zoomBy(1 / 1.4)}>
          −
        </Button>
        <Button label="Zoom in" onClick={() => zoomBy(1.4)}>
          +
        </Button>
      </div>
    </div>
  );
}

function captionOf(node: JsonObject) {
  if (isTerminal(node)) return "";
  const type = NODE_TYPES.get(asText(node.type));
  const detail = type?.shown && asText(at(node, ["config", type.shown]));
  return [type?.label.toLowerCase() ?? asText(node.type), detail].filter(Boolean).join(" · ");
}

function flagOf(problems: Located[] = []): Flag {
  const messages = problems
    .slice(0, 8)
    .map(({ message }) => message)
    .join("\n");
  return problems[0] ? { severity: problems[0].severity, count: problems.length, messages } : null;
}

/** React Flow redraws each item that is a new object, so one that is as before stays the same object. */
function useReuse() {
  const known = useRef(new Map<string, [text: string, item: unknown]>()).current;
  return <Drawn extends { id: string }>(item: Drawn) => {
    const text = JSON.stringify(item);
    if (known.get(item.id)?.[0] !== text) known.set(item.id, [text, item]);
    return known.get(item.id)?.[1] as Drawn;
  };
}

/** Whether it has had a size yet. A hidden tab has none. */
function useIsShown(frame: { current: HTMLElement | null }) {
  const [shown, setShown] = useState(false);
  useEffect(() => {
    const observer = new ResizeObserver(([entry]) => entry?.contentRect.width && setShown(true));
    if (frame.current) observer.observe(frame.current);
    return () => observer.disconnect();
  }, [frame]);
  return shown;
}
