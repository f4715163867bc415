/** Edits the text of a workflow. The page around it answers the commands `guide` and `check`. */
import { type KeyboardEvent, type ReactNode, useMemo, useRef, useState } from "react";
import { DRAGGED_TYPE } from "../canvas/Canvas";
import { isTerminal } from "../canvas/geometry";
import type { DraftProblem } from "../generated/services/editing/graph_drafts";
import type { EditorGuide, NodeForm } from "../generated/services/editing/guide";
import { useKept } from "../shared/kept";
import { Alert, Button, Empty } from "../shared/parts";
import { withNodeAfter, withNodeAt } from "./adding";
import { Drawing } from "./Drawing";
import { arranged, boxesOf, linksOf } from "./geometry";
import {
  edgesOf,
  type Item,
  nodesOf,
  placed,
  positionOf,
  regionPath,
  titleOf,
  withEdge,
  without,
  workflowPath,
} from "./graph";
import { GraphForm, ItemForm } from "./Inspector";
import { asObject, at, isObject, parse, put, write } from "./json";
import { ProblemList } from "./ProblemList";
import { byItem, keyOf, located } from "./problems";
import type { Change } from "./Settings";
import { useAnswer } from "./useAnswer";
import type { History } from "./useHistory";
import "./editor.css";

const MOST_DRAWN = 1000;

interface Props {
  history: History;
  /** When this changes, the home's definitions are read again and the text is checked against them. */
  homeVersion: unknown;
  /** Shown under the toolbar. */
  notices: ReactNode;
  /** More for the toolbar. */
  children: ReactNode;
}

interface Selection {
  /** The open region's index, after those of the regions around it. */
  regions: number[];
  item: Item | null;
}

export function Editor(props: Props) {
  const { result, refusal } = useAnswer<EditorGuide>("guide", {}, 0, props.homeVersion);
  // The editor stays usable while its server cannot be reached.
  const guide = useRef(result);
  guide.current = result ?? guide.current;
  return guide.current ? <GuidedEditor {...props} guide={guide.current} /> : <Alert message={refusal} />;
}

function GuidedEditor({ history, homeVersion, guide, notices, children }: Props & { guide: EditorGuide }) {
  const { text } = history;
  const checked = useAnswer<DraftProblem[]>("check", { text }, 200, homeVersion);
  const [asText, setAsText] = useKept("editing as text", false);
  const [where, setWhere] = useKept<Selection>("selection", { regions: [], item: null });
  const [arrangement, setArrangement] = useState(0);

  const document = useMemo(() => parsed(text), [text]);
  const workflow = at(document, workflowPath(document));
  // Undo may have removed the open region or the selected item.
  const nodeAt = (depth: number) =>
    asObject(at(workflow, regionPath(where.regions.slice(0, depth + 1)).slice(0, -1)));
  const lost = where.regions.findIndex((_, depth) => nodeAt(depth).type !== "region");
  const regions = lost < 0 ? where.regions : where.regions.slice(0, lost);
  const path = [...workflowPath(document), ...regionPath(regions)];
  const graph = at(document, path);
  const chosen =
    lost < 0 && where.item && at(graph, [where.item.list, where.item.index]) !== undefined
      ? where.item
      : null;

  const nodes = nodesOf(graph);
  const drawable = isObject(workflow) && nodes.length <= MOST_DRAWN;
  const drawn = drawable && !asText;
  const shape = JSON.stringify([
    drawn,
    nodes.map((node) => [isTerminal(node), positionOf(node)]),
    linksOf(graph),
  ]);
  // biome-ignore lint/correctness/useExhaustiveDependencies: typing in a form moves nothing
  const boxes = useMemo(() => (drawn ? boxesOf(graph) : []), [shape]);
  const found = useMemo(() => located(workflow, checked.result ?? []), [workflow, checked.result]);
  const here = byItem(found, regions);

  const change: Change = (next, topic) =>
    history.change(write(put(document, path, next), text), topic && `${regions}:${topic}`);
  const choose = (item: Item | null) => setWhere({ regions, item });
  const enter = (index: number) => setWhere({ regions: [...regions, index], item: null });
  const add = (next: unknown, list: Item["list"]) => {
    change(next);
    choose({ list, index: list === "nodes" ? nodes.length : edgesOf(graph).length });
  };
  const remove = () => {
    if (chosen) change(without(graph, chosen));
    choose(null);
  };
  const arrange = () => {
    change(placed(graph, arranged(graph)));
    setArrangement(arrangement + 1);
  };

  function onKeyDown(event: KeyboardEvent) {
    const [key, command] = [event.key.toLowerCase(), event.ctrlKey || event.metaKey];
    const onCanvas = (event.target as Element).closest(".ax-graph");
    if (command && (key === "y" || (key === "z" && event.shiftKey))) history.redo();
    else if (command && key === "z") history.undo();
    else if (onCanvas && (key === "delete" || key === "backspace")) remove();
    else if (onCanvas && key === "escape") choose(null);
    else return;
    event.preventDefault();
    event.stopPropagation();
  }

  const form = { graph, onChange: change, guide, choose };
  return (
    <section className="ax-ed" aria-label="Editor" onKeyDown={onKeyDown}>
      <div className="ax-row ax-ed-toolbar">
        <Button label="Undo" disabled={!history.canUndo} onClick={history.undo}>
          ↶
        </Button>
        <Button label="Redo" disabled={!history.canRedo} onClick={history.redo}>
          ↷
        </Button>
        <Button disabled={!drawn} onClick={arrange}>
          Lay out
        </Button>
        <Button disabled={!drawable} onClick={() => setAsText(!asText)}>
          {drawn ? "JSON" : "Graph"}
        </Button>
        <nav className="ax-grow ax-clip" aria-label="Regions">
          {regions.map((index, depth) => (
            <span key={regions.slice(0, depth + 1).join()}>
              <button
                type="button"
                className="ax-link"
                onClick={() => setWhere({ regions: regions.slice(0, depth), item: { list: "nodes", index } })}
              >
                {depth ? titleOf(nodeAt(depth - 1)) : "Workflow"}
              </button>
              {" › "}
            </span>
          ))}
          {regions.length > 0 && <strong>{titleOf(nodeAt(regions.length - 1))}</strong>}
        </nav>
        {children}
      </div>
      <div className="ax-ed-notices">{notices}</div>
      {drawn ? (
        <div className="ax-ed-body">
          <Palette
            kinds={guide.node_types}
            add={(kind) => add(withNodeAfter(graph, boxes, kind, chosen), "nodes")}
          />
          <Drawing
            key={`${regions}:${arrangement}`}
            {...{ graph, boxes, chosen, choose, enter }}
            kinds={guide.node_types}
            problems={here}
            move={(index, to) =>
              change(
                placed(
                  graph,
                  boxes.map((box, other) => (other === index ? to : box)),
                ),
              )
            }
            connect={(source, target) => add(withEdge(graph, nodes[source]?.id, nodes[target]?.id), "edges")}
            drop={(type, point) => {
              const kind = guide.node_types.find(({ name }) => name === type);
              if (kind) add(withNodeAt(graph, boxes, kind, point), "nodes");
            }}
          />
          <aside className="ax-ed-inspector" aria-label="Settings">
            {chosen ? (
              <ItemForm
                key={`${regions}:${keyOf(chosen)}`}
                {...form}
                item={chosen}
                problems={here.get(keyOf(chosen)) ?? []}
                remove={remove}
                enter={() => enter(chosen.index)}
              />
            ) : (
              <GraphForm {...form} isRegion={regions.length > 0} />
            )}
          </aside>
        </div>
      ) : (
        <div className="ax-ed-text">
          {nodes.length > MOST_DRAWN && (
            <Empty title="Too large to draw">
              A graph of more than {MOST_DRAWN.toLocaleString()} nodes is edited as JSON.
            </Empty>
          )}
          <textarea
            className="ax-input"
            aria-label="JSON of the workflow"
            data-code
            spellCheck={false}
            value={text}
            onChange={(event) => {
              // The text stays on show when an edit makes it a valid workflow.
              setAsText(true);
              history.change(event.currentTarget.value, "text");
            }}
          />
        </div>
      )}
      <ProblemList
        problems={found}
        none={checked.result ? "No problems" : (checked.refusal ?? "Checking…")}
        show={setWhere}
      />
    </section>
  );
}

function Palette({ kinds, add }: { kinds: NodeForm[]; add: (kind: NodeForm) => void }) {
  return (
    <div className="ax-ed-palette" role="toolbar" aria-label="Add a node">
      {kinds.map((kind) => (
        <button
          key={kind.name}
          type="button"
          data-type={kind.name}
          title={kind.purpose}
          draggable
          onDragStart={(event) => event.dataTransfer.setData(DRAGGED_TYPE, kind.name)}
          onClick={() => add(kind)}
        >
          {kind.label}
        </button>
      ))}
    </div>
  );
}

/** Undefined for text that is not JSON; validation says why. */
function parsed(text: string) {
  try {
    return parse(text);
  } catch {
    return undefined;
  }
}
