/** The form for whatever is selected: a node, an edge, or else the workflow. */
import { useContext } from "react";
import type { EditorGuide, OfferedCallee } from "../generated/services/editing/guide";
import { Navigation } from "../shared/host";
import { useKept } from "../shared/kept";
import { Button } from "../shared/parts";
import { edgesOf, type Item, idsOf, nodesOf, renamed, titleOf, withEdge } from "./graph";
import { type Codec, Fold, Input, Labelled, LabelledInput, Select, type Typed, uniqueName } from "./inputs";
import { asObject, asText, at, isObject, type JsonObject, parse, put } from "./json";
import { keyOf, type Located } from "./problems";
import { type Change, inside, type Known, Settings } from "./Settings";

interface Props {
  graph: unknown;
  onChange: Change;
  guide: EditorGuide;
  choose: (item: Item | null) => void;
}

const WHOLE_ITEM: Codec = {
  show: (value) => JSON.stringify(value, null, 2),
  read(text) {
    const value = parse(text);
    if (!isObject(value)) throw new Error("This must be a JSON object.");
    return value;
  },
};

export function GraphForm({ graph, onChange, guide, choose, isRegion }: Props & { isRegion: boolean }) {
  const options = nodesOf(graph).map((node, index) => [`${index}`, titleOf(node)] as const);
  // A name that is the same as the id has not been chosen yet, so it changes with the id.
  const change: Change = (next, topic) => {
    const [old, id] = [asObject(graph), asObject(next).id];
    onChange(id !== old.id && old.name === old.id ? put(next, ["name"], id) : next, topic);
  };
  return (
    <div className="ax-ed-form">
      <strong>{isRegion ? "Inside a region" : "This workflow"}</strong>
      <p className="ax-muted ax-ed-purpose">
        Click a type of node to add it after the selected node, or on the selected edge. Drag from the dot
        under a node to connect it.
      </p>
      {!isRegion && (
        <Settings settings={guide.workflow_settings} value={graph} onChange={change} known={{ names: {} }} />
      )}
      <Select
        label="Go to a node"
        value=""
        options={[["", "Go to a node…"], ...options]}
        onChange={(index) => choose({ list: "nodes", index: Number(index) })}
      />
    </div>
  );
}

export function ItemForm(
  props: Props & { item: Item; problems: Located[]; remove: () => void; enter: () => void },
) {
  const { graph, item, onChange, guide } = props;
  const [nodes, value] = [nodesOf(graph), asObject(at(graph, [item.list, item.index]))];
  const change: Change = (next, topic) =>
    onChange(
      put(graph, [item.list, item.index], next),
      topic === undefined ? undefined : `${keyOf(item)}/${topic}`,
    );
  const splits = nodes.filter((node) => node.type === "split").map((node) => asText(node.id));
  const type = guide.node_types.find(({ name }) => name === value.type);
  const namesOf = (kind: string) => guide.callees.flatMap((each) => (each.kind === kind ? each.name : []));
  const called = type?.caption && at(value, ["config", type.caption]);
  const known: Known = {
    names: {
      actions: namesOf("action"),
      workflows: namesOf("workflow"),
      event_types: guide.event_types,
      splits,
    },
    callee: guide.callees.find(({ kind, name }) => kind === value.type && name === called),
  };
  const part = { ...props, value, change, known };
  // Text that is not yet valid JSON is still there when the item is selected again.
  const typing = useKept<Typed>(`JSON of ${item.list} ${asText(value.id)}`, null);
  const others = idsOf(item.list === "nodes" ? nodes : edgesOf(graph)).toSpliced(item.index, 1);
  return (
    <div className="ax-ed-form">
      <div className="ax-row">
        <strong className="ax-grow">{item.list === "edges" ? "Edge" : (type?.label ?? "Node")}</strong>
        {value.type === "region" && <Button onClick={props.enter}>Open</Button>}
        {known.callee && <OpenCallee {...known.callee} />}
        <Button onClick={props.remove}>Delete</Button>
      </div>
      {item.list === "nodes" && type && <p className="ax-muted ax-ed-purpose">{type.purpose}.</p>}
      {props.problems.slice(0, 8).map(({ severity, message }, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: two problems can be alike
        <div key={index} className="ax-ed-problem" data-severity={severity}>
          {message}
        </div>
      ))}
      <div className="ax-ed-pair">
        {item.list === "nodes" && (
          <LabelledInput
            label="Name"
            value={value.name}
            onChange={(name) => inside(value, "name", change)(name, "")}
          />
        )}
        <LabelledInput
          label="Id"
          code
          codec={uniqueName((id) => others.includes(id))}
          value={value.id}
          onChange={(id) => onChange(renamed(graph, item, asText(id)), `${keyOf(item)}/id`)}
        />
      </div>
      {item.list === "nodes" ? <NodeSettings {...part} /> : <EdgeSettings {...part} />}
      <Fold title="JSON" open={Boolean(typing[0]?.fault)}>
        <Input
          label="JSON of the selection"
          code
          rows={12}
          codec={WHOLE_ITEM}
          typing={typing}
          value={value}
          onChange={(next) => change(next, "")}
        />
      </Fold>
    </div>
  );
}

/** A file's editor has no pages to go to. */
function OpenCallee({ kind, name }: OfferedCallee) {
  const open = useContext(Navigation);
  const args = kind === "workflow" ? { workflow: name } : { name };
  return open && <Button onClick={() => open(kind, args)}>Open</Button>;
}

type PartProps = Props & { value: JsonObject; change: Change; known: Known };

const nodeOptions = (graph: unknown) =>
  nodesOf(graph).map((node) => [asText(node.id), titleOf(node)] as const);

function NodeSettings({ graph, value, change, known, guide, onChange, choose }: PartProps) {
  const titles = new Map(nodeOptions(graph));
  const leaving = [...edgesOf(graph).entries()].filter(([, edge]) => edge.source === value.id);
  return (
    <>
      <Settings
        settings={guide.node_types.find(({ name }) => name === value.type)?.settings ?? []}
        value={value.config}
        known={known}
        onChange={inside(value, "config", change)}
      />
      <fieldset className="ax-ed-form" aria-label="Edges">
        <span className="ax-muted">Edges</span>
        {leaving.map(([index, edge]) => (
          <button
            key={index}
            type="button"
            className="ax-link ax-clip"
            onClick={() => choose({ list: "edges", index })}
          >
            To {titles.get(asText(edge.target)) ?? asText(edge.target)}
          </button>
        ))}
        <Select
          label="Connect to"
          value=""
          options={[["", "Connect to…"], ...titles]}
          onChange={(target) => onChange(withEdge(graph, value.id, target))}
        />
      </fieldset>
    </>
  );
}

function EdgeSettings({ graph, value, change, known, guide }: PartProps) {
  const end = (key: string, label: string) => (
    <Labelled label={label}>
      <Select
        label={label}
        value={asText(value[key])}
        options={nodeOptions(graph)}
        onChange={inside(value, key, change)}
      />
    </Labelled>
  );
  return (
    <>
      <div className="ax-ed-pair">
        {end("source", "From")}
        {end("target", "To")}
      </div>
      <Settings settings={guide.edge_settings} value={value} known={known} onChange={change} />
    </>
  );
}
