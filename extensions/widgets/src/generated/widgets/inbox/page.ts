// Generated from axiom_nb/widgets/inbox/page by extensions/generate_types.py. Do not edit.
import type { Gate as tasks_Gate } from "../../services/read_models/tasks";
import type { Quorum as tasks_Quorum } from "../../services/read_models/tasks";
import type { TaskContents as contents_TaskContents } from "./contents";
import type { Vote as tasks_Vote } from "../../services/read_models/tasks";

export type InboxFilters = {
  search: string;
  show: "claimed" | "ended" | "open";
  workflow: string;
  run: string;
};

export type InboxState = {
  offset: number;
  size: number;
  total: number;
  rows: InboxTask[];
  /** How many tasks are open, whatever the filters. */
  open: number;
  filters: InboxFilters;
  /** Those that have an open task. */
  workflows: string[];
  /** The tasks in view. One that is in neither list is not the viewer's. */
  held: string[];
  /** The tasks in view that are not among the rows. */
  others: InboxTask[];
  /** The task to open at. */
  linked: string | null;
  /** Whether a narrow screen opens at the list instead. */
  at_list: boolean;
  /** Phrases that say whose inbox this is. */
  viewer: string[];
  /** The name under which answers are given. */
  me: string;
  /** An owner sees every task, and can end anybody's claim. */
  is_owner: boolean;
};

export type InboxTask = {
  id: string;
  kind: "gate" | "task";
  run_id: string;
  subject: string;
  title: string;
  priority: string | null;
  gate: tasks_Gate | null;
  quorum: tasks_Quorum | null;
  status: "cancelled" | "claimed" | "completed" | "delegated" | "expired" | "faulted" | "open" | "rejected";
  votes: tasks_Vote[];
  /** Who claimed or answered the task. */
  assignee: string | null;
  outcome: string | null;
  reason: string | null;
  created_at: string;
  due_at: string | null;
  /** When the task escalates, unless it is claimed. */
  claim_due_at: string | null;
  ended_at: string | null;
  workflow: string;
  /** Null if they are large. The command `contents` gives them. */
  contents: contents_TaskContents | null;
  /** The task that asks for this one's answer to be corrected. */
  asked_again: string | null;
};
