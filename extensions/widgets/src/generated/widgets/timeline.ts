// Generated from axiom_nb/widgets/timeline by extensions/generate_types.py. Do not edit.
import type { DatedFile as files_DatedFile } from "./files";
import type { StoredFile as stored_values_StoredFile } from "./previews/stored_values";

export type EntriesState = {
  offset: number;
  size: number;
  total: number;
  subject: SubjectHeader;
  part: "thread" | "timeline";
  rows: TimelineEntry[];
};

export type ReportsState = {
  part: "reports";
  offset: number;
  size: number;
  total: number;
  subject: SubjectHeader;
  rows: SubjectReport[];
};

export type SubjectHeader = {
  ref: string;
  title: string;
  type: string | null;
  repository: string | null;
  active: boolean;
  body_html: string;
  metadata: [string, string][];
  comments: number;
  reports: number;
  runs: number;
};

export type SubjectReport = {
  step_n: number;
  title: string;
  run_id: string;
  created_at: string;
  file: stored_values_StoredFile;
};

export type TimelineEntry = {
  key: string;
  kind: "comment" | "event" | "report" | "run" | "task";
  time: string;
  title: string | null;
  status: string | null;
  actor: string | null;
  text: string;
  /** An event's payload or a task's answer. */
  values: [string, string][];
  run_id: string | null;
  task_id: string | null;
  event: number | null;
  /** A report's file. */
  file: stored_values_StoredFile | null;
};

export type WorkspaceState = {
  part: "files";
  offset: number;
  size: number;
  total: number;
  subject: SubjectHeader;
  rows: files_DatedFile[];
  /** Whether the workspace has more files than are listed. */
  partial: boolean;
};
