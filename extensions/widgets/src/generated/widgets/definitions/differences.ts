// Generated from axiom_nb/widgets/definitions/differences by extensions/generate_types.py. Do not edit.

export type Change = {
  part: string;
  change: "added" | "changed" | "removed";
  lines: string[];
};

export type Differences = {
  changes: Change[];
  total: number;
};
