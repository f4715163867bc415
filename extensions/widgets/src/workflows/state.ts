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
