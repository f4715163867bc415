// Generated from axiom_nb/services/read_models/definitions by extensions/generate_types.py. Do not edit.

export type RevisionSummary = {
  revision: number;
  created_at: string;
};
