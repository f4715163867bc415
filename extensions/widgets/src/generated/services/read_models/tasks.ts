// Generated from axiom_nb/services/read_models/tasks by extensions/generate_types.py. Do not edit.

export type Gate = {
  action: string;
  revision: number;
  when: "after" | "before";
};

export type Quorum = {
  of: number;
  required: number;
};

export type Vote = {
  /** ISO 8601. */
  at: string;
  by: string | null;
  reason: string | null;
  vote: "approve" | "reject";
};
