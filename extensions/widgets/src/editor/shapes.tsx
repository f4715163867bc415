import { type Edge, type EdgeProps, Handle, type Node, type NodeProps, Position } from "@xyflow/react";
import { memo } from "react";
import { type Box, curve } from "./geometry";
import type { Severity } from "./problems";

/** An item's problems: the worst severity, how many, and what they say. */
export type Flag = { severity: Severity; count: number; messages: string } | null;

type Common = { id: string; chosen: boolean; flag: Flag };
export type FlowNode = Node<Common & { type: string; title: string; caption: string }>;
export type FlowEdge = Edge<
  Common & { from: Box; to: Box; bow: number; caption: string; exceptional: boolean }
>;

export const NodeShape = memo(({ data }: NodeProps<FlowNode>) => {
  const { id, type, title, caption, chosen, flag } = data;
  return (
    <div
      className="ax-ed-node"
      data-node={id}
      data-type={type}
      data-chosen={chosen}
      data-severity={flag?.severity}
      title={flag?.messages ?? title}
    >
      <span className="ax-clip ax-ed-title">{title}</span>
      {caption && <span className="ax-clip ax-ed-caption">{caption}</span>}
      {flag && <span className="ax-ed-count">{flag.count}</span>}
      {/* It covers the node, so an edge can be dropped anywhere on it. */}
      <Handle type="target" position={Position.Top} className="ax-ed-in" isConnectableStart={false} />
      <Handle
        type="source"
        position={Position.Bottom}
        className="ax-ed-out"
        title="Drag to another node to connect"
      />
    </div>
  );
});

export const EdgeShape = memo(({ data }: EdgeProps<FlowEdge>) => {
  if (!data) return null;
  const { id, caption, chosen, flag, exceptional } = data;
  const { start, control, end, along } = curve(data.from, data.to, data.bow);
  const path = `M${start.x},${start.y}Q${control.x},${control.y} ${end.x},${end.y}`;
  const angle = (Math.atan2(end.y - control.y, end.x - control.x) * 180) / Math.PI;
  return (
    <g
      className="ax-ed-edge"
      data-edge={id}
      data-chosen={chosen}
      data-severity={flag?.severity}
      data-exceptional={exceptional}
    >
      <title>{flag?.messages ?? id}</title>
      <path className="ax-ed-reach" d={path} />
      <path className="ax-ed-line" d={path} />
      <polygon points="0,0 -8,-4 -8,4" transform={`translate(${end.x} ${end.y}) rotate(${angle})`} />
      {(caption || flag) && <text {...along(0.5)}>{flag ? `⚠ ${caption}` : caption}</text>}
    </g>
  );
});
