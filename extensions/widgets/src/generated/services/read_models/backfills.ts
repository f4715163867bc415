// Generated from axiom_nb/services/read_models/backfills by extensions/generate_types.py. Do not edit.

export type BackfillProgress = {
  id: string;
  schedule: string;
  status: "cancelled" | "completed" | "failed" | "paused" | "running";
  first_at: string | null;
  last_at: string | null;
  next_at: string | null;
  total: number;
  /** How many of its instants have succeeded. */
  done: number;
  failed: number;
  running: number;
  force: boolean;
  concurrency: number;
  created_at: string;
  ended_at: string | null;
};
