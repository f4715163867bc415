// Generated from axiom_nb/widgets/history by extensions/generate_types.py. Do not edit.

export type Cell = {
  text: string;
  kind: "number" | "text" | "time";
  page: string | null;
  args: Record<string, string> | null;
};

export type Figure = {
  title: string;
  subtitle: string;
  spec: Record<string, unknown> | null;
  made_at: string;
  columns: string[];
  rows: Cell[][];
  total: number;
  output: string;
  outputs: string[];
  run_ids: string[];
};

export type HistoryChoices = {
  chosen: Record<string, string>;
  plots: string[];
  periods: string[];
  workflows: string[];
};

export type HistoryState = {
  figure: Figure;
  is_outdated: boolean;
  choices: HistoryChoices | null;
};
