/** Draws a graph that can be moved and zoomed. Both the editor and the view of a run use it. */
import { Background, ReactFlow, type ReactFlowInstance, type Viewport } from "@xyflow/react";
import { useEffect, useRef, useState } from "react";
import { Button } from "../shared/parts";
import { boundsOf, centredOn, labelSize, type Point, type Size } from "./geometry";
import { type DrawnEdge, type DrawnNode, EdgeShape, type FlowEdge, type FlowNode, NodeShape } from "./shapes";
import { fitted, READABLE_ZOOM, revealing, SMALLEST_ZOOM, useSize, zoomed } from "./viewport";
import "@xyflow/react/dist/base.css";
import "./canvas.css";

/** The type of data that the canvas accepts when something is dropped on it. */
export const DRAGGED_TYPE = "application/x-axiom-node";

interface Props {
  nodes: DrawnNode[];
  edges: DrawnEdge[];
  /** The node to show if the graph is too large to show whole. The view follows it until the user moves. */
  focus?: string | null;
  /** The label of a button that makes the view follow `focus` again. */
  followLabel?: string;
  /** A node that is brought into view whenever this changes. */
  revealed?: string;
  chooseNode: (id: string) => void;
  /** Without it the graph cannot be changed. */
  editing?: {
    chooseEdge: (id: string) => void;
    chooseNothing: () => void;
    open: (id: string) => void;
    drag: (id: string, to: Point) => void;
    move: (id: string, to: Point) => void;
    connect: (source: string, target: string) => void;
    drop: (data: string, at: Point) => void;
  };
}

const nodeTypes = { drawn: NodeShape };
const edgeTypes = { drawn: EdgeShape };
// The wheel and the keys belong to the page around the canvas, and the selection to whoever draws on it.
const OPTIONS = {
  nodesFocusable: false,
  edgesFocusable: false,
  elementsSelectable: false,
  zoomOnScroll: false,
  zoomOnDoubleClick: false,
  preventScrolling: false,
  deleteKeyCode: null,
  panActivationKeyCode: null,
  selectionKeyCode: null,
  connectOnClick: false,
  autoPanOnNodeDrag: false,
  autoPanOnConnect: false,
  nodeDragThreshold: 3,
  minZoom: SMALLEST_ZOOM,
};

/** It fills the height of its parent. */
export function Canvas(props: Props) {
  const frame = useRef<HTMLElement>(null);
  const size = useSize(frame);
  return (
    <section
      className="ax-graph"
      aria-label="Graph"
      data-editable={Boolean(props.editing)}
      ref={frame}
      // The editor's keys, such as Delete, work only while the focus is in here.
      tabIndex={-1}
      onPointerDownCapture={() => props.editing && frame.current?.focus({ preventScroll: true })}
    >
      {size && <Flow {...props} frame={size} />}
    </section>
  );
}

function Flow({ nodes, edges, editing, frame, ...props }: Props & { frame: Size }) {
  const [flow, setFlow] = useState<ReactFlowInstance<FlowNode, FlowEdge> | null>(null);
  const boxOf = (id: string | null | undefined) => nodes.find((node) => node.id === id)?.box;
  const labels = edges.flatMap(({ label, route }) => (label ? centredOn(route.label, labelSize(label)) : []));
  const bounds = nodes.length
    ? boundsOf([...nodes.map(({ box }) => box), ...labels])
    : { x: 0, y: 0, ...frame };
  const fit = (leastZoom: number) => fitted(bounds, boxOf(props.focus), frame, leastZoom);

  const [moved, setMoved] = useState<Viewport | null>(null);
  const viewport = moved ?? fit(READABLE_ZOOM);
  // biome-ignore lint/correctness/useExhaustiveDependencies: the user may move away from a revealed node
  useEffect(() => {
    const box = boxOf(props.revealed);
    const shifted = box && revealing(box, viewport, frame);
    if (shifted) setMoved(shifted);
  }, [props.revealed]);

  const flowNodes = useUnchanged(nodes, (data): FlowNode => {
    const { x, y, ...size } = data.box;
    return { id: data.id, type: "drawn", position: { x, y }, ...size, measured: size, data };
  });
  const flowEdges = useUnchanged(edges, (data): FlowEdge => {
    const { id, source, target, name } = data;
    return { id, type: "drawn", source, target, ariaLabel: `Edge ${name}`, data };
  });

  return (
    <>
      <ReactFlow
        // Before React Flow has its viewport, the graph would be drawn in the corner and then jump.
        nodes={flow ? flowNodes : []}
        edges={flow ? flowEdges : []}
        {...{ nodeTypes, edgeTypes, viewport, ...OPTIONS }}
        onInit={setFlow}
        // React Flow also reports a click as a move, by no distance.
        onMove={(event, to) => event && (to.x !== viewport.x || to.y !== viewport.y) && setMoved(to)}
        onNodeClick={(_, node) => props.chooseNode(node.id)}
        nodesDraggable={Boolean(editing)}
        nodesConnectable={Boolean(editing)}
        onNodeDoubleClick={(_, node) => editing?.open(node.id)}
        onEdgeClick={(_, edge) => editing?.chooseEdge(edge.id)}
        onPaneClick={editing?.chooseNothing}
        onNodeDragStart={() => setMoved(viewport)}
        onNodeDrag={(_, node) => editing?.drag(node.id, node.position)}
        onNodeDragStop={(_, node) => editing?.move(node.id, node.position)}
        onConnect={({ source, target }) => editing?.connect(source, target)}
        onDragOver={(event) =>
          editing && event.dataTransfer.types.includes(DRAGGED_TYPE) && event.preventDefault()
        }
        onDrop={({ dataTransfer, clientX: x, clientY: y }) => {
          setMoved(viewport);
          if (flow) editing?.drop(dataTransfer.getData(DRAGGED_TYPE), flow.screenToFlowPosition({ x, y }));
        }}
      >
        {editing && <Background gap={20} />}
      </ReactFlow>
      <div className="ax-row ax-graph-zoom">
        <Button onClick={() => setMoved(fit(SMALLEST_ZOOM))}>Fit</Button>
        <Button label="Zoom out" onClick={() => setMoved(zoomed(viewport, 1 / 1.4, frame))}>
          −
        </Button>
        <Button label="Zoom in" onClick={() => setMoved(zoomed(viewport, 1.4, frame))}>
          +
        </Button>
        {moved && props.followLabel && <Button onClick={() => setMoved(null)}>{props.followLabel}</Button>}
      </div>
    </>
  );
}

/** React Flow redraws each item that is a new object, so an item with equal content gives the same object. */
function useUnchanged<Item, Converted>(items: Item[], convert: (item: Item) => Converted) {
  const known = useRef(new Map<string, Converted>());
  const keyed = items.map((item) => [JSON.stringify(item), item] as const);
  known.current = new Map(keyed.map(([key, item]) => [key, known.current.get(key) ?? convert(item)]));
  return [...known.current.values()];
}
