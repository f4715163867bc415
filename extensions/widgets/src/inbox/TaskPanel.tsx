import type { ReactNode } from "react";
import { counted } from "../shared/format";
import { Time, ValueList } from "../shared/parts";
import { Files } from "./Files";
import { approvals, type Task } from "./state";

/** All that there is to read about a task, above the means to answer it. */
export function TaskPanel({ task, children }: { task: Task; children: ReactNode }) {
  return (
    <article className="ax-task">
      <div>
        <h4 className="ax-title">{task.title}</h4>
        <div className="ax-facts">
          <span>{task.subject}</span>
          <Time iso={task.created_at} />
          {task.priority && <span>priority {task.priority}</span>}
          {task.assignee && <span>claimed by {task.assignee}</span>}
          {task.status === "delegated" && <span>sent to the work service</span>}
        </div>
      </div>
      <Deadlines task={task} />
      {task.description && <div className="ax-description">{task.description}</div>}
      {/* biome-ignore lint/security/noDangerouslySetInnerHtml: see Task.body_html */}
      {task.body_html && <div className="ax-markdown" dangerouslySetInnerHTML={{ __html: task.body_html }} />}
      <ValueList values={task.values} />
      <Files task={task} />
      <Votes task={task} />
      {children}
    </article>
  );
}

function Deadlines({ task }: { task: Task }) {
  const claimBy = task.status === "open" && task.claim_due_at;
  if (!task.due_at && !claimBy) return null;
  return (
    <div className="ax-notice" data-status="waiting">
      {claimBy && (
        <div>
          Escalates <Time iso={claimBy} /> unless it is claimed
        </div>
      )}
      {task.due_at && (
        <div>
          Expires <Time iso={task.due_at} />
        </div>
      )}
    </div>
  );
}

function Votes({ task }: { task: Task }) {
  if (!task.quorum) return null;
  const { required, of } = task.quorum;
  const inFavour = approvals(task);
  const toReject = of - required + 1 - (task.votes.length - inFavour);
  return (
    <section className="ax-votes" aria-label="Votes">
      <div className="ax-row">
        <progress max={required} value={inFavour} aria-label="Approvals" />
        <strong>
          {inFavour} of {counted(required, "approval")}
        </strong>
      </div>
      <div className="ax-muted">
        Up to {counted(of, "vote")}. It is rejected after {toReject} more against.
      </div>
      {task.votes.map(({ by, vote, reason, at }, index) => (
        <div key={by ?? index} data-status={vote === "approve" ? "completed" : "rejected"}>
          <span className="ax-status">{vote === "approve" ? "approved" : "rejected"}</span>{" "}
          {[by, reason].filter(Boolean).join(": ")}{" "}
          <span className="ax-muted">
            <Time iso={at} />
          </span>
        </div>
      ))}
    </section>
  );
}
