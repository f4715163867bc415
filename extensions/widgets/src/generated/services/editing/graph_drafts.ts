// Generated from axiom_nb/services/editing/graph_drafts by extensions/generate_types.py. Do not edit.

export type DraftProblem = {
  code: string;
  severity: "error" | "warning";
  message: string;
  node_id: string | null;
  edge_id: string | null;
};
