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

export interface Attempt {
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
  status: string;
  started_at: string;
  ended_at: string | null;
  input: string | null;
  output: string | null;
  error: string | null;
  attempts: Attempt[];
}

export interface Branch {
  split: string;
  label: string;
  node: string;
  status: string;
  count: number;
}

export interface RunState {
  run: {
    id: string;
    title: string;
    workflow: string;
    revision: number;
    subject: string;
    status: string;
    started_at: string;
    ended_at: string | null;
    /** Why it waits, is blocked or failed. */
    reasons: string[];
  };
  drawing: Drawing;
  branches: Branch[];
  selected: { node: string; visit: Visit | null } | null;
}

export const isOpen = (status: string | null) =>
  status === "running" || status === "waiting" || status === "blocked";

const TYPE_NAMES: Record<string, string> = { "human-task": "task", "receive-event": "event" };

export const typeName = (node: RunNode) => TYPE_NAMES[node.type] ?? node.type;
