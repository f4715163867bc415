/** The graph that is being edited, on the canvas. An item's id there is its index in the graph. */
import { useMemo, useState } from "react";
import { Canvas } from "../canvas/Canvas";
import { bendsOf, curve } from "../canvas/curves";
import type { Box, Point } from "../canvas/geometry";
import type { DrawnEdge, DrawnNode } from "../canvas/shapes";
import type { NodeForm } from "../generated/services/editing/guide";
import { inWords } from "./durations";
import { linksOf } from "./geometry";
import { edgesOf, type Item, nodesOf, titleOf } from "./graph";
import { asText, at, type JsonObject } from "./json";
import { keyOf, type Located } from "./problems";

interface Props {
  graph: unknown;
  boxes: Box[];
  kinds: NodeForm[];
  problems: Map<string, Located[]>;
  chosen: Item | null;
  choose: (item: Item | null) => void;
  enter: (node: number) => void;
  move: (node: number, to: Point) => void;
  connect: (source: number, target: number) => void;
  drop: (type: string, at: Point) => void;
}

export function Drawing({ graph, boxes, kinds, problems, chosen, choose, ...props }: Props) {
  const [dragged, setDragged] = useState<{ index: number; to: Point } | null>(null);
  const links = useMemo(() => linksOf(graph), [graph]);
  // biome-ignore lint/correctness/useExhaustiveDependencies: there are new boxes whenever a link changes
  const bends = useMemo(() => bendsOf(links, boxes), [boxes]);
  const boxOf = (index: number) => ({
    ...(boxes[index] as Box),
    ...(dragged?.index === index && dragged.to),
  });

  function common(item: Item, value: JsonObject, text: string) {
    const found = problems.get(keyOf(item)) ?? [];
    const messages = found.slice(0, 8).map(({ message }) => message);
    const isChosen = chosen !== null && keyOf(chosen) === keyOf(item);
    const look = { tooltip: messages.join("\n") || text, isChosen, severity: found[0]?.severity };
    return [{ id: `${item.index}`, name: asText(value.id), ...look }, found.length] as const;
  }

  const nodes = nodesOf(graph).map((node, index): DrawnNode => {
    const [drawn, count] = common({ list: "nodes", index }, node, titleOf(node));
    const status = drawn.severity === "error" ? "failed" : "waiting";
    return {
      ...drawn,
      box: boxOf(index),
      type: asText(node.type),
      title: titleOf(node),
      caption: captionOf(node, kinds),
      badge: count ? { text: `${count}`, status } : undefined,
    };
  });
  const edges = edgesOf(graph).flatMap((edge, index): DrawnEdge[] => {
    if (!links[index]) return [];
    const { source, target, label } = links[index];
    const [drawn] = common({ list: "edges", index }, edge, label);
    const route = curve(boxOf(source), boxOf(target), bends[index] ?? 0, label);
    const isExceptional = Boolean(edge.isTimeout || edge.isError);
    return [{ ...drawn, source: `${source}`, target: `${target}`, route, label, isExceptional }];
  });

  return (
    <Canvas
      {...{ nodes, edges }}
      focus={nodes.find(({ type }) => type === "start")?.id}
      revealed={
        chosen ? `${chosen.list === "nodes" ? chosen.index : links[chosen.index]?.source}` : undefined
      }
      chooseNode={(id) => choose({ list: "nodes", index: Number(id) })}
      editing={{
        chooseEdge: (id) => choose({ list: "edges", index: Number(id) }),
        chooseNothing: () => choose(null),
        open: (id) => nodes[Number(id)]?.type === "region" && props.enter(Number(id)),
        drag: (id, to) => setDragged({ index: Number(id), to }),
        move(id, to) {
          props.move(Number(id), to);
          setDragged(null);
        },
        connect: (source, target) => props.connect(Number(source), Number(target)),
        drop: props.drop,
      }}
    />
  );
}

function captionOf(node: JsonObject, kinds: NodeForm[]) {
  const kind = kinds.find(({ name }) => name === node.type);
  const setting = kind?.settings.find(({ key }) => key === kind.caption);
  const show = setting?.control === "duration" ? inWords : asText;
  const detail = setting && show(at(node, ["config", setting.key]));
  return [kind?.label.toLowerCase() ?? asText(node.type), detail].filter(Boolean).join(" · ");
}
