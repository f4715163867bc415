// Generated from axiom_nb/widgets/firings by extensions/generate_types.py. Do not edit.
import type { ScheduleSummary as schedules_ScheduleSummary } from "../services/read_models/schedules";

export type FiringDetails = {
  due_at: string;
  outcome: string;
  run_id: string | null;
  detail: string | null;
  traceback: string | null;
  notebook: string | null;
  log: string | null;
  warnings: string[];
  started_at: string;
  ended_at: string | null;
  is_chosen: boolean;
  attempt: number | null;
  cell: number | null;
};

export type FiringsState = {
  name: string;
  schedule: schedules_ScheduleSummary | null;
  source: SourceSummary | null;
  inputs: [string, string][];
  cursor: string | null;
  executor: "kernel" | "lasting" | "none";
  home: string;
  rows: FiringDetails[];
  offset: number;
  size: number;
  total: number;
};

export type SourceSummary = {
  name: string;
  type: string;
  paused: boolean;
  timing: string;
  next_at: string | null;
  last_outcome: string | null;
  error: string | null;
};
