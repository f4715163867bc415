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

export type HeartbeatSummary = {
  paused: boolean;
  /** The host that is called. The rest of the URL is a secret. */
  service: string;
  every_seconds: number;
  called_at: string | null;
  error: string | null;
};

export type NoticeChoice = {
  name: string;
  recipients: string;
  /** It tells of this schedule's failures without naming the schedule. */
  covers_all: boolean;
  chosen: boolean;
};

export type NoticeSummary = {
  name: string;
  paused: boolean;
  /** Who gets its messages, in words. The address may hold a password. */
  recipients: string;
  on: ("blocked" | "failed" | "late" | "missed" | "task")[];
  /** Null stands for every workflow, schedule and source. */
  workflows: string[] | null;
  summary_after_seconds: number;
  last_sent_at: string | null;
  /** How many of its messages have yet to reach everybody. */
  unsent: number;
  /** Why it cannot send. */
  error: string | null;
};

export type SentMessage = {
  n: number;
  kind: "blocked" | "failed" | "late" | "missed" | "recovered" | "summary" | "task";
  title: string;
  body: string;
  /** The one candidate whom it is for. */
  person: string | null;
  run_id: string | null;
  status: "partly-sent" | "pending" | "sent" | "withdrawn";
  error: string | null;
  created_at: string;
  sent_at: string | null;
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
