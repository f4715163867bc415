// Generated from axiom_nb/services/editing/removal by extensions/generate_types.py. Do not edit.

export type Removed = {
  title: string;
  notes: string[];
};
