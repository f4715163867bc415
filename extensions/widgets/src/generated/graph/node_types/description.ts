// Generated from axiom_nb/graph/node_types/description by extensions/generate_types.py. Do not edit.

export type Choice = {
  value: string;
  label: string;
};

export type Setting = {
  key: string;
  label: string;
  control: "duration" | "expression" | "expressions" | "flag" | "group" | "json" | "list" | "map" | "names" | "number" | "paragraph" | "select" | "text" | "word";
  hint: string;
  choices: Choice[];
  suggests: "actions" | "event_types" | "splits" | "workflows" | null;
  parts: Setting[];
  noun: string;
  is_on_by_default: boolean;
  is_advanced: boolean;
  is_required: boolean;
  code: string | null;
  element_code: string | null;
};
