// Generated from axiom_nb/services/read_models/operations by extensions/generate_types.py. Do not edit.

export type Diagnosis = {
  /** The run's id. A trigger notebook's firing has no run. */
  id: string | null;
  title: string;
  status: "blocked" | "cancelled" | "completed" | "failed" | "running" | "waiting";
  /** The line of the user's code that failed, and where it is. */
  line: string | null;
  reason: string | null;
  step: string | null;
  traceback: string | null;
  log_tail: string | null;
  /** The path of the executed copy. */
  notebook: string | null;
};

export type ShownProblem = {
  kind: "blocked-run" | "failed-run" | "failing-heartbeat" | "failing-schedule" | "failing-source" | "late-schedule" | "low-disk" | "no-executor" | "stale-notebook" | "unsent-notice";
  /** The workflow, schedule, source, action or notice that it is about. */
  name: string;
  message: string;
  since: string;
  /** How many runs, firings or messages it stands for. */
  count: number;
  /** The newest of those runs. */
  run_id: string | null;
  /** The instant of the newest of those firings. */
  due_at: string | null;
  dismissable: boolean;
};
