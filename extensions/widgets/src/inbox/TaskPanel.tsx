import { useEffect, useRef } from "react";
import { Alert, Button, Form, Submit, Time, ValueList } from "../shared/parts";
import { useCommand } from "../shared/useCommand";
import type { Send } from "../shared/view";
import { FormField } from "./FormField";
import type { Draft, Field, Task } from "./state";

interface Props {
  task: Task;
  draft: Draft;
  onEdit: (draft: Draft) => void;
  onDone: () => void;
  send: Send;
}

export function TaskPanel(props: Props) {
  const { task, draft } = props;
  return (
    <article className="ax-task">
      <div>
        <h4 className="ax-title">{task.title}</h4>
        <div className="ax-facts">
          <span>{task.subject}</span>
          <Time iso={task.created_at} />
          {task.assignee && <span>claimed by {task.assignee}</span>}
        </div>
      </div>
      {task.description && <div className="ax-description">{task.description}</div>}
      {/* biome-ignore lint/security/noDangerouslySetInnerHtml: see Task.body_html */}
      {task.body_html && <div className="ax-markdown" dangerouslySetInnerHTML={{ __html: task.body_html }} />}
      <ValueList values={task.values} />
      {draft.reason === null ? <AnswerForm {...props} /> : <RejectForm {...props} />}
    </article>
  );
}

function AnswerForm({ task, draft, onEdit, onDone, send }: Props) {
  const { run, busy, refusal } = useCommand(send);
  const fields = useRef<HTMLDivElement>(null);
  const faults = new Map(Object.entries(refusal?.fields ?? {}));
  const typed = (field: Field) => draft.answers.get(field.name) ?? field.initial;

  useEffect(() => {
    if (refusal) fields.current?.querySelector<HTMLElement>("[aria-invalid=true]")?.focus();
  }, [refusal]);

  const submit = async () => {
    // A field left blank is no answer, unless it was cleared of its default.
    const given = task.form.filter((field) => typed(field) || field.initial);
    const answers = Object.fromEntries(given.map((field) => [field.name, typed(field)]));
    if (await run("complete", { task_id: task.id, answers })) onDone();
  };
  return (
    <Form className="ax-form" onSubmit={submit}>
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
      <div className="ax-row">
        <Submit busy={busy}>{task.form.length ? "Submit" : "Complete"}</Submit>
        <Button onClick={() => onEdit({ ...draft, reason: "" })}>Reject…</Button>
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
    if (reason.trim() && (await run("reject", { task_id: task.id, reason }))) onDone();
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
      <div className="ax-row">
        <Submit busy={busy || !reason.trim()} tone="danger">
          Reject task
        </Submit>
        <Button onClick={() => onEdit({ ...draft, reason: null })}>Back</Button>
      </div>
    </Form>
  );
}
