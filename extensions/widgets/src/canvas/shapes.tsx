/** How one node and one edge are drawn. */
import { type Edge, type EdgeProps, Handle, type Node, type NodeProps, Position } from "@xyflow/react";
import { memo } from "react";
import { WarningSign } from "../shared/warnings";
import { type Box, isTerminal, type Point, type Route, shortLabel } from "./geometry";

type Drawn = {
  /** Unique on the canvas. `name` is the id in the workflow, which a draft may repeat. */
  id: string;
  name: string;
  tooltip: string;
  isChosen?: boolean;
  /** Of its worst problem, in the editor. */
  severity?: "error" | "warning";
};

export type DrawnNode = Drawn & {
  box: Box;
  type: string;
  title: string;
  caption: string;
  /** A count in its corner. */
  badge?: { text: string; status: string };
  // Only a run's nodes have the rest.
  status?: string;
  isCurrent?: boolean;
  hasWarning?: boolean;
  /** How many elements of a region are done. */
  progress?: { done: number; total: number } | null;
  /** How much of its attempt is done, from 0 to 1. */
  share?: number | null;
};

export type DrawnEdge = Drawn & {
  source: string;
  target: string;
  route: Route;
  label: string;
  /** Whether it is for a timeout or an error. */
  isExceptional: boolean;
  isTaken?: boolean;
};

export type FlowNode = Node<DrawnNode>;
export type FlowEdge = Edge<DrawnEdge>;

export const NodeShape = memo(({ data: node, isConnectable }: NodeProps<FlowNode>) => (
  <>
    <button
      type="button"
      className="ax-graph-node"
      title={node.tooltip}
      data-node={node.name}
      data-type={node.type}
      data-status={node.status}
      data-severity={node.severity}
      aria-current={node.isCurrent && "step"}
      aria-pressed={Boolean(node.isChosen)}
    >
      <span className="ax-clip ax-graph-title">{node.title}</span>
      {!isTerminal(node) && <span className="ax-clip ax-graph-caption">{node.caption}</span>}
      {node.progress && (
        <progress aria-label="Elements done" value={node.progress.done} max={node.progress.total || 1} />
      )}
      {node.share != null && <span className="ax-graph-share" style={{ width: `${100 * node.share}%` }} />}
      {node.hasWarning && <WarningSign label="It has a warning" />}
      {node.badge && (
        <span className="ax-graph-badge" data-status={node.badge.status}>
          {node.badge.text}
        </span>
      )}
    </button>
    {/* This handle covers the node, so that an edge can be dropped anywhere on it. */}
    <Handle
      type="target"
      position={Position.Top}
      className="ax-graph-in"
      isConnectable={isConnectable}
      isConnectableStart={false}
    />
    <Handle
      type="source"
      position={Position.Bottom}
      className="ax-graph-out"
      title="Drag to another node to connect"
      isConnectable={isConnectable}
      data-unused={!isConnectable || node.type === "end"}
    />
  </>
));

export const EdgeShape = memo(({ data: edge }: EdgeProps<FlowEdge>) => {
  if (!edge) return null;
  const path = pathThrough(edge.route.points);
  const [before, tip] = edge.route.points.slice(-2) as [Point, Point];
  const angle = (Math.atan2(tip.y - before.y, tip.x - before.x) * 180) / Math.PI;
  const label = shortLabel(edge.label) || (edge.severity ? "!" : "");
  return (
    <g
      className="ax-graph-edge"
      data-edge={edge.name}
      data-chosen={edge.isChosen}
      data-severity={edge.severity}
      data-taken={edge.isTaken}
      data-exceptional={edge.isExceptional}
    >
      {edge.tooltip && <title>{edge.tooltip}</title>}
      <path className="ax-graph-reach" d={path} />
      <path className="ax-graph-line" d={path} />
      <polygon points="0,0 -8,-4 -8,4" transform={`translate(${tip.x} ${tip.y}) rotate(${angle})`} />
      {label && <text {...edge.route.label}>{label}</text>}
    </g>
  );
});

function pathThrough([first, ...points]: Point[]) {
  const bends = points.slice(0, -1).map(({ x, y }, index) => {
    const next = points[index + 1] as Point;
    const isLast = index === points.length - 2;
    return `Q${x},${y} ${isLast ? next.x : (x + next.x) / 2},${isLast ? next.y : (y + next.y) / 2}`;
  });
  return `M${first?.x},${first?.y}${bends.join("") || `L${points[0]?.x},${points[0]?.y}`}`;
}
