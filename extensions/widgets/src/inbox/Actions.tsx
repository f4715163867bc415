import { useEffect, useRef } from "react";
import { Alert, Button, Form, Submit } from "../shared/parts";
import { useCommand } from "../shared/useCommand";
import type { Send } from "../shared/view";
import { FormField } from "./FormField";
import { type Draft, type Field, ownVote, type Task, type Viewer } from "./state";

interface Props {
  task: Task;
  viewer: Viewer;
  draft: Draft;
  onEdit: (draft: Draft) => void;
  /** `verb` says what was done, as in "approved". */
  onDone: (verb: string) => void;
  send: Send;
}

export function Actions(props: Props) {
  const { task, viewer, draft } = props;
  if (ownVote(task, viewer)) return <div className="ax-muted">You have voted. It waits for the others.</div>;
  if (task.assignee && task.assignee !== viewer.me && !viewer.is_owner) {
    return <div className="ax-muted">Only {task.assignee} can answer this, until they release it.</div>;
  }
  return draft.reason === null ? <AnswerForm {...props} /> : <RejectForm {...props} />;
}

function AnswerForm({ task, draft, onEdit, onDone, send }: Props) {
  const { run, busy, refusal } = useCommand(send);
  const fields = useRef<HTMLDivElement>(null);
  const faults = new Map(Object.entries(refusal?.fields ?? {}));
  const typed = (field: Field) => draft.answers.get(field.name) ?? field.initial;
  const isDecision = task.kind === "gate" || task.quorum !== null;

  useEffect(() => {
    if (refusal) fields.current?.querySelector<HTMLElement>("[aria-invalid=true]")?.focus();
  }, [refusal]);

  const approve = async () => {
    if (await run("approve", { task_id: task.id })) onDone("approved");
  };
  const complete = async () => {
    // A field left blank is no answer, unless it was cleared of its default.
    const given = task.form.filter((field) => typed(field) || field.initial);
    const answers = Object.fromEntries(given.map((field) => [field.name, typed(field)]));
    if (await run("complete", { task_id: task.id, answers })) onDone("answered");
  };
  return (
    <Form className="ax-form" onSubmit={isDecision ? approve : complete}>
      <div className="ax-fields" ref={fields}>
        {task.form.map((field) => (
          <FormField
            key={field.name}
            field={field}
            value={typed(field)}
            fault={faults.get(field.name)}
            onChange={(value) => onEdit({ ...draft, answers: new Map(draft.answers).set(field.name, value) })}
          />
        ))}
      </div>
      {!task.form.some((field) => faults.has(field.name)) && <Alert message={refusal?.message} />}
      <div className="ax-row ax-actions">
        <Submit busy={busy}>{isDecision ? "Approve" : task.form.length ? "Submit" : "Complete"}</Submit>
        <Button onClick={() => onEdit({ ...draft, reason: "" })}>Reject…</Button>
        {!task.quorum && task.status !== "delegated" && (
          <Button onClick={() => run(task.assignee ? "release" : "claim", { task_id: task.id })}>
            {task.assignee ? "Release claim" : "Claim"}
          </Button>
        )}
      </div>
    </Form>
  );
}

function RejectForm({ task, draft, onEdit, onDone, send }: Props) {
  const { run, busy, refusal } = useCommand(send);
  const input = useRef<HTMLInputElement>(null);
  const reason = draft.reason ?? "";
  useEffect(() => input.current?.focus(), []);

  const submit = async () => {
    if (reason.trim() && (await run("reject", { task_id: task.id, reason }))) onDone("rejected");
  };
  const back = () => {
    // The form goes, and the keyboard's place would go with it.
    input.current?.closest<HTMLElement>(".ax-inbox")?.focus({ preventScroll: true });
    onEdit({ ...draft, reason: null });
  };
  return (
    <Form className="ax-form" onSubmit={submit}>
      <label className="ax-field">
        <span className="ax-label">Reason for rejecting</span>
        <input
          className="ax-input"
          ref={input}
          value={reason}
          onChange={(event) => onEdit({ ...draft, reason: event.currentTarget.value })}
        />
      </label>
      <Alert message={refusal?.message} />
      <div className="ax-row ax-actions">
        <Submit busy={busy || !reason.trim()} tone="danger">
          {task.quorum ? "Vote against" : `Reject ${task.kind}`}
        </Submit>
        <Button onClick={back}>Back</Button>
      </div>
    </Form>
  );
}
