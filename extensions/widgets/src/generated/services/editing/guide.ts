// Generated from axiom_nb/services/editing/guide by extensions/generate_types.py. Do not edit.
import type { Setting as description_Setting } from "../../graph/node_types/description";

export type EditorGuide = {
  node_types: NodeForm[];
  edge_settings: description_Setting[];
  workflow_settings: description_Setting[];
  callees: OfferedCallee[];
  event_types: string[];
};

export type NodeForm = {
  name: string;
  label: string;
  purpose: string;
  settings: description_Setting[];
  initial: Record<string, unknown>;
  caption: string | null;
  has_graph: boolean;
};

export type OfferedCallee = {
  kind: string;
  name: string;
  inputs: OfferedInput[];
  has_exact_names: boolean;
};

export type OfferedInput = {
  name: string;
  note: string;
};
