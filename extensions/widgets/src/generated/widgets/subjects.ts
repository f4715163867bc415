// Generated from axiom_nb/widgets/subjects by extensions/generate_types.py. Do not edit.

export type SubjectFilters = {
  search: string;
  only_active: boolean;
};

export type SubjectRow = {
  ref: string;
  title: string;
  type: string | null;
  active: boolean;
  created_at: string;
  runs: number;
  latest_run: string | null;
  latest_workflow: string | null;
  latest_status: string | null;
};

export type SubjectsState = {
  offset: number;
  size: number;
  total: number;
  rows: SubjectRow[];
  filters: SubjectFilters;
};
