import type { Field } from "../inbox/state";

export interface Summary {
  id: string;
  title: string;
  description: string | null;
  style: "graph" | "function";
  revision: number;
  paused: boolean;
  place: string | null;
  defined_at: string;
}

/** One revision: a graph's JSON or a function's source, and the form that starts it. */
export interface Content {
  revision: number;
  text: string;
  note: string | null;
  form: Field[];
}

export interface Schedule {
  name: string;
  cron: string;
  timezone: string;
  enabled: boolean;
  /** In its own zone. */
  next: string | null;
  subject: string | null;
  catch_up: string;
  inputs: string;
  /** False if its inputs are too long to have been sent. */
  editable: boolean;
  live: boolean | null;
  stale?: string | null;
  last_at: string | null;
  last_outcome: string | null;
  last_run: string | null;
  last_detail: string | null;
  last_warnings: string[] | null;
}

export interface Scheduling {
  rows: Schedule[];
  /** Whether any process would fire them. */
  executing: boolean;
}

export interface WorkflowState {
  home: string;
  /** Null until a new one is published. */
  workflow: Summary | null;
  actions: string[];
  revisions: { revision: number; created_at: string }[];
  subscriptions: { name: string; enabled: boolean; types: string[]; filter: string | null }[];
  schedules: Scheduling;
}
