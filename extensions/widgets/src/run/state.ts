import type { StoredEvent } from "../events/EventPage";
import type { CellPart } from "../files/cells";
import type { StoredFile, Value } from "../files/values";

export interface RunNode {
  id: string;
  /** The region that holds it. */
  parent: string | null;
  /** A graph's node type, or a step's kind. */
  type: string;
  title: string;
  /** Null until it is visited. */
  status: string | null;
  visits: number;
  failures: number;
  /** Whether any of its visits gave a warning. */
  warned?: boolean;
  /** How far its attempt has got. */
  activity?: { words: string; share: number | null };
  progress: { done: number; total: number } | null;
}

export interface RunEdge {
  id: string;
  source: string;
  target: string;
  label: string;
  /** Taken on a timeout or an error. */
  exceptional: boolean;
  taken: boolean;
}

export interface Drawing {
  nodes: RunNode[];
  edges: RunEdge[];
  /** The node where the run is, or where it ended. */
  focus: string | null;
  /** What was left out. */
  note: string | null;
}

/** What an attempt publishes while it runs. */
export interface Published {
  progress?: [done: number, total: number] | null;
  /** The cell that is running. */
  cell?: number | null;
}

export interface UnderWay extends Published {
  /** The attempt's number in the home. */
  n: number;
  /** Of its step. */
  name: string;
  visit: number;
  title: string;
  /** How many cells its notebook has, if that is known. */
  cells: number | null;
  /** The last of its log. */
  line: string;
}

export interface Attempt extends Published {
  n: number;
  /** Of the cell that is running. */
  parts?: CellPart[];
  attempt: number;
  worker: string | null;
  outcome: string | null;
  started_at: string | null;
  ended_at: string | null;
  error: string | null;
  log: string | null;
  notebook: string | null;
}

export interface Visit {
  /** From 1. */
  number: number;
  visits: number;
  title: string;
  kind: string;
  status: string;
  started_at: string;
  ended_at: string | null;
  input: Value | null;
  output: Value | null;
  error: string | null;
  /** Null also for a step that sends an action's report. */
  action: string | null;
  /** While it is queued. */
  waiting_for: string | null;
  warnings: string[];
  attempts: Attempt[];
}

export interface Step {
  n: number;
  name: string;
  /** Which visit to that name it is. */
  number: number;
  title: string;
  kind: string;
  status: string;
  attempt: number;
  started_at: string;
  ended_at: string | null;
  /** How many steps the run has. */
  total: number;
}

export type Part =
  /** `now` is given where the home has a clock of its own. */
  | { name: "steps"; steps: Step[]; now: string | null }
  | { name: "event"; event: StoredEvent | null }
  | { name: "inputs" | "context"; value: Value | null };

export interface Branch {
  split: string;
  label: string;
  node: string;
  status: string;
  count: number;
}

export interface Warning {
  message: string;
  /** The first step that gave it, if a step did. */
  step: string | null;
  title: string | null;
  visit: number | null;
  /** How many steps gave it. */
  steps: number;
  /** How many warnings the run has. */
  total: number;
}

export interface RunState {
  run: {
    id: string;
    title: string;
    workflow: string;
    revision: number;
    /** Null once the workflow has been removed. */
    newest_revision: number | null;
    labels: string[];
    schedule: string | null;
    forked_from: string | null;
    subject: string;
    status: string;
    started_at: string;
    ended_at: string | null;
    /** Why it waits, is blocked or failed. */
    reasons: string[];
    /** Whether it waits for a person. */
    asks: boolean;
    /** A sentence for each of its definitions that runs apart after a crash. */
    quarantines: string[];
    /** Once it has stopped, its actions whose notebooks differ from their files. */
    stale: { name: string; file: string }[];
  };
  under_way: UnderWay[];
  /** The names of the steps that have not begun. */
  queued: string[];
  warnings: Warning[];
  reports: { step_n: number; title: string; file: StoredFile }[];
  drawing: Drawing;
  part: Part;
  branches: Branch[];
  selected: { node: string; visit: Visit | null } | null;
}

export const isOpen = (status: string | null) =>
  status === "running" || status === "waiting" || status === "blocked";

export const isOutdated = (run: RunState["run"]) => (run.newest_revision ?? 0) > run.revision;

/** What upgrading would change, as the end of a button's label. It is "" if nothing would. */
export function upgradeWords(run: RunState["run"]) {
  const files = run.stale.length > 0 && `with the current file${run.stale.length > 1 ? "s" : ""}`;
  return [isOutdated(run) && `on revision ${run.newest_revision}`, files].filter(Boolean).join(", ");
}

const TYPE_NAMES: Record<string, string> = { "human-task": "task", "receive-event": "event" };

export const typeName = (node: RunNode) => TYPE_NAMES[node.type] ?? node.type;
