import { type ReactNode, useEffect, useState } from "react";
import { Markdown } from "../files/values";
import { counted } from "../shared/format";
import { Link, useCanNavigate, useRequest } from "../shared/host";
import { Alert, Button, Time } from "../shared/parts";
import type { Send } from "../shared/view";
import { Actions } from "./Actions";
import { Files } from "./Files";
import { standing } from "./Outcome";
import { approvals, type ShownRecord, type Task, type TaskContents, type Viewer } from "./state";
import { Values } from "./Values";

/** All that there is to read about a task, above the means to answer it. */
export function TaskPanel(props: { task: Task; viewer: Viewer; send: Send; onward: ReactNode }) {
  const { task } = props;
  const { contents, problem, load } = useContents(task);
  const [word, status] = standing(task);
  return (
    <article className="ax-task" tabIndex={-1} aria-label={`${task.title}, ${task.subject}`}>
      <div>
        <div className="ax-row">
          <h4 className="ax-title">{task.title}</h4>
          {task.ended_at && (
            <span className="ax-status" data-status={status}>
              {word}
            </span>
          )}
        </div>
        <Facts task={task} />
      </div>
      <Deadlines task={task} />
      {contents ? (
        <>
          {contents.description && contents.description !== task.title && (
            <div className="ax-description">{contents.description}</div>
          )}
          {contents.body_html && <Markdown html={contents.body_html} />}
          <Values record={contents.values} />
          <Files taskId={task.id} files={contents.files} />
          <Votes task={task} />
          <Answer record={contents.answers} />
          <Actions {...props} contents={contents} />
        </>
      ) : problem ? (
        <div className="ax-stack">
          <Alert message={problem} />
          <div>
            <Button onClick={load}>Try again</Button>
          </div>
        </div>
      ) : (
        <div className="ax-muted">Loading…</div>
      )}
    </article>
  );
}

/** A large task's contents are not sent with the list. It cannot be answered until they have arrived. */
function useContents(task: Task) {
  const request = useRequest();
  const [loaded, setLoaded] = useState<TaskContents | null>(task.contents);
  const [problem, setProblem] = useState<string>();
  const load = async () => {
    setProblem(undefined);
    const { refusal, result } = await request("contents", { task_id: task.id });
    if (refusal) setProblem(refusal.message);
    else setLoaded(result as TaskContents);
  };
  // biome-ignore lint/correctness/useExhaustiveDependencies: contents change only by gaining the answer
  useEffect(() => void (task.contents || load()), [task.ended_at]);
  return { contents: task.contents ?? loaded, problem, load };
}

function Facts({ task }: { task: Task }) {
  const canNavigate = useCanNavigate();
  return (
    <div className="ax-facts">
      <span>
        <Link to="subject" args={{ ref: task.subject }}>
          {task.subject}
        </Link>
      </span>
      {canNavigate && (
        <span>
          <Link to="run" args={{ run_id: task.run_id }} title="Show the run">
            {task.workflow}
          </Link>
        </span>
      )}
      <Time iso={task.created_at} />
      {task.priority && <span>{task.priority} priority</span>}
      {task.status === "claimed" && <span>claimed by {task.assignee}</span>}
      {task.status === "delegated" && <span>sent to the work service</span>}
    </div>
  );
}

function Answer({ record }: { record: ShownRecord }) {
  return record.entries.length === 0 ? null : (
    <section aria-label="The answer">
      <div className="ax-label">The answer</div>
      <Values record={record} />
    </section>
  );
}

function Deadlines({ task }: { task: Task }) {
  const claimBy = task.status === "open" && task.claim_due_at;
  if (task.ended_at || (!task.due_at && !claimBy)) return null;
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
      {!task.ended_at && (
        <div className="ax-muted">
          Up to {of} {of === 1 ? "person votes" : "people vote"}. It is rejected after{" "}
          {counted(toReject, "more vote")} against.
        </div>
      )}
      {task.votes.map(({ by, vote, reason, at }, index) => (
        <div key={by ?? index} data-status={vote === "approve" ? "completed" : "rejected"}>
          <span className="ax-status">{vote === "approve" ? "in favour" : "against"}</span>{" "}
          {[by, reason].filter(Boolean).join(": ")}{" "}
          <span className="ax-muted">
            <Time iso={at} />
          </span>
        </div>
      ))}
    </section>
  );
}
