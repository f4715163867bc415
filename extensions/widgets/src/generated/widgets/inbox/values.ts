// Generated from axiom_nb/widgets/inbox/values by extensions/generate_types.py. Do not edit.

export type ShownList = {
  kind: "list";
  items: (string | ShownList | ShownRecord | ShownTable)[];
};

export type ShownRecord = {
  kind: "record";
  entries: ([string, string | ShownList | ShownRecord | ShownTable])[];
};

export type ShownTable = {
  kind: "table";
  columns: string[];
  rows: ((string | ShownList | ShownRecord | ShownTable)[])[];
};
