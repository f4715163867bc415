// Generated from axiom_nb/services/read_models/schedules by extensions/generate_types.py. Do not edit.
import type { BackfillProgress as backfills_BackfillProgress } from "./backfills";
import type { NoticeChoice as operations_NoticeChoice } from "./operations";

export type BackfillPlan = {
  due: number;
  succeeded: number;
  /** Whether the counting stopped at its limit. */
  has_more: boolean;
  /** The newest of those days' firings. */
  firings: FiringMark[];
};

export type CalendarDay = {
  date: string;
  is_due: boolean;
  /** Firings by outcome. Any number of queued ones counts as 1. */
  counts: Record<string, number>;
};

export type CalendarMonth = {
  /** Its first day. */
  month: string;
  today: string;
  days: CalendarDay[];
};

export type CronPreview = {
  cron: string;
  in_words: string;
  next: string[];
};

export type FiringMark = {
  due_at: string;
  /** The instant in the schedule's time zone. */
  local_time: string;
  outcome: string;
  run_id: string | null;
};

export type InputText = {
  name: string;
  text: string;
  /** Whether the user typed its name. */
  is_added: boolean;
  /** If set, it gets this time of each firing, and not the text. */
  time: "date" | "due_at" | "previous_due_at" | null;
};

export type NotebookUser = {
  kind: "action" | "schedule" | "workflow";
  name: string;
  stale: boolean;
};

export type Parameter = {
  name: string;
  kind: "any" | "boolean" | "number" | "text";
  required: boolean;
  default: string | null;
  description: string | null;
};

export type QueuedRange = {
  first: string;
  last: string;
  count: number;
  /** Whether the counting stopped at its limit. */
  has_more: boolean;
};

export type ScheduleDraft = {
  name: string;
  /** The revision that is being edited. A new schedule has none. */
  revision: number | null;
  workflow: string | null;
  notebook: string | null;
  cron: string;
  timezone: string;
  subject: string;
  catch_up: "all" | "latest" | "none";
  inputs: InputText[];
  live: boolean;
  retries: number;
  report: boolean;
  /** Mail addresses, with commas between them. */
  report_to: string;
  expect_within_s: number | null;
  notices: string[];
};

export type ScheduleForm = {
  draft: ScheduleDraft;
  parameters: Parameter[];
  /** Those that can be chosen, if there is a choice. */
  workflows: string[] | null;
  notices: operations_NoticeChoice[];
  is_trigger: boolean;
  is_file_missing: boolean;
  /** The other schedules of the same notebook workflow. */
  shared_with: string[];
};

export type ScheduleSaved = {
  name: string;
  /** If set, nothing was saved: the user must agree to replace. */
  question: string | null;
};

export type ScheduleSummary = {
  name: string;
  revision: number;
  status: "active" | "cannot run" | "failing" | "paused";
  /** What is wrong with its workflow or its notebook. */
  fault: string | null;
  cron: string;
  timezone: string;
  in_words: string;
  next: string | null;
  workflow: string | null;
  is_workflow_removed: boolean;
  notebook: string | null;
  /** The name of the notebook's file, if it differs from the stored copy. */
  stale: string | null;
  file_version: string | null;
  /** The mail addresses that get its report, or nothing. */
  report_to: string;
  /** For each notice of its failures, the mail addresses or else its name. */
  told: string[];
  /** Oldest first. */
  recent: FiringMark[];
  last_detail: string | null;
  last_warnings: string[];
  queued: QueuedRange[];
  /** Those that are active, or else one that ended lately. */
  backfills: ShownBackfill[];
  /** Changes whenever the schedule's calendar may have. */
  version: string;
};

export type ShownBackfill = {
  progress: backfills_BackfillProgress;
  /** Its first and last days, in the schedule's time zone. */
  days: string;
};
