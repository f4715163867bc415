import type { Point } from "@dagrejs/dagre";
import { type Edge, type EdgeProps, Handle, type Node, type NodeProps, Position } from "@xyflow/react";
import { WarningSign } from "../shared/warnings";
import { isTerminal, type Route, shortLabel } from "./layout";
import { isOpen, type RunEdge, type RunNode, typeName } from "./state";

export type FlowNode = Node<{ node: RunNode; chosen: boolean; choose: (id: string) => void }>;
export type FlowEdge = Edge<{ edge: RunEdge; route: Route }>;

export function NodeShape({ data: { node, chosen, choose } }: NodeProps<FlowNode>) {
  const { progress, activity } = node;
  const state = progress
    ? `${progress.done.toLocaleString()} of ${progress.total.toLocaleString()} done`
    : (activity?.words ?? node.status);
  return (
    <>
      <button
        type="button"
        className="ax-node"
        title={node.title}
        data-node={node.id}
        data-shape={isTerminal(node) ? "terminal" : node.type}
        data-status={node.status ?? "unvisited"}
        aria-current={isOpen(node.status) && "step"}
        aria-pressed={chosen}
        onClick={() => choose(node.id)}
      >
        <span className="ax-clip ax-node-title">{node.title}</span>
        {!isTerminal(node) && (
          <span className="ax-clip ax-node-state">
            {typeName(node)}
            {state && ` · ${state}`}
          </span>
        )}
        {progress && <progress value={progress.done} max={progress.total || 1} />}
        {activity?.share != null && (
          <span className="ax-node-bar" style={{ width: `${100 * activity.share}%` }} />
        )}
        {node.warned && <WarningSign label="It has a warning" />}
        {node.visits > 1 && (
          <span className="ax-visits" data-status={node.failures ? "failed" : ""}>
            ×{node.visits.toLocaleString()}
            {node.failures > 0 && `, ${node.failures.toLocaleString()} failed`}
          </span>
        )}
      </button>
      <Handle type="target" position={Position.Left} isConnectable={false} />
      <Handle type="source" position={Position.Right} isConnectable={false} />
    </>
  );
}

export function EdgeShape({ data }: EdgeProps<FlowEdge>) {
  if (!data) return null;
  const { edge, route } = data;
  const [before, tip] = route.points.slice(-2) as [Point, Point];
  const angle = (Math.atan2(tip.y - before.y, tip.x - before.x) * 180) / Math.PI;
  return (
    <g className="ax-edge" data-edge={edge.id} data-taken={edge.taken} data-exceptional={edge.exceptional}>
      <path d={rounded(route.points)} />
      <polygon points="0,0 -7,-4 -7,4" transform={`translate(${tip.x} ${tip.y}) rotate(${angle})`} />
      {edge.label && (
        <text {...route.label}>
          <title>{edge.label}</title>
          {shortLabel(edge.label)}
        </text>
      )}
    </g>
  );
}

/** A path from the first point to the last that bends at the others. */
function rounded(points: Point[]) {
  const segments = points.map(({ x, y }, index) => {
    const next = points[index + 1];
    if (index === 0) return `M${x},${y}`;
    return next ? `Q${x},${y} ${(x + next.x) / 2},${(y + next.y) / 2}` : `L${x},${y}`;
  });
  return segments.join("");
}
