import type * as generated from "../generated/widgets/runs/models";

export type {
  Attempt,
  Branch,
  Edge as RunEdge,
  OpenAttempt,
  RunHeading,
  RunState,
  RunWarning,
  TimedStep,
  Visit,
} from "../generated/widgets/runs/models";

/** A node, with how far its attempt has got. */
export type RunNode = generated.Node & { activity?: { words: string; share: number | null } };

export type Drawing = Omit<generated.Drawing, "nodes"> & { nodes: RunNode[] };

export const isOpen = (status: string | null) =>
  status === "running" || status === "waiting" || status === "blocked";

export const isOutdated = (run: generated.RunHeading) => (run.newest_revision ?? 0) > run.revision;

/** What upgrading would change, as the end of a button's label. It is "" if nothing would. */
export function upgradeWords(run: generated.RunHeading) {
  const files = run.stale.length > 0 && `with the current file${run.stale.length > 1 ? "s" : ""}`;
  // A notebook workflow's newest revision is its current file.
  const isFile = run.stale.some(({ name }) => name === run.workflow);
  return [!isFile && isOutdated(run) && `on revision ${run.newest_revision}`, files]
    .filter(Boolean)
    .join(", ");
}

const TYPE_NAMES: Record<string, string> = { "human-task": "task", "receive-event": "event" };

export const typeName = (node: RunNode) => TYPE_NAMES[node.type] ?? node.type;
