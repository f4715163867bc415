// Generated from axiom_nb/widgets/runs/run_list by extensions/generate_types.py. Do not edit.

export type Choices = {
  workflows: string[];
  labels: string[];
};

export type Filters = {
  status: string[] | null;
  workflow: string | null;
  labels: string[] | null;
  subject: string | null;
  search: string;
};

export type RunListState = {
  offset: number;
  size: number;
  total: number;
  rows: RunRow[];
  filters: Filters;
  /** By status, how many runs pass the other filters. */
  counts: Record<string, number>;
  choices: Choices;
  /** Set if the workflow in the filters has never existed. */
  hint: string | null;
};

export type RunRow = {
  id: string;
  title: string;
  workflow: string;
  subject: string;
  status: string;
  labels: string[];
  reason: string | null;
  warnings: number;
  started_at: string;
  ended_at: string | null;
};
