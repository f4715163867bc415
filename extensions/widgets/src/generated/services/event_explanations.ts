// Generated from axiom_nb/services/event_explanations by extensions/generate_types.py. Do not edit.

export type Miss = {
  subscription: string;
  reason: "filter" | "near-miss" | "newer" | "no-wait" | "other-type" | "paused";
  explanation: string;
  is_removed: boolean;
  has_changed: boolean;
  filter: string | null;
  reads: ValueRead[];
};

export type ValueRead = {
  path: string;
  value: string | null;
  meant: string | null;
};
