// Generated from axiom_nb/widgets/previews/tables by extensions/generate_types.py. Do not edit.

export type PreviewTable = {
  columns: string[];
  index?: number;
  rows: string[][];
};
