import { type ReactNode, useEffect, useRef, useState } from "react";
import { useKept } from "../shared/kept";
import { Alert, Button, Form, Submit } from "../shared/parts";
import { useCommand } from "../shared/useCommand";
import type { Send } from "../shared/view";
import { answersOf, faultsOf, type Typed } from "./answers";
import { Fields } from "./NestedField";
import { Outcome } from "./Outcome";
import { canAnswer, isDecision, ownVote, type Task, type TaskContents, type Viewer } from "./state";

/** What has been typed for a task. */
interface Draft {
  answers: Typed;
  reason: string;
  isRejecting: boolean;
}

const BLANK: Draft = { answers: {}, reason: "", isRejecting: false };

interface Props {
  task: Task;
  contents: TaskContents;
  viewer: Viewer;
  send: Send;
}

interface FormProps extends Props {
  draft: Draft;
  edit: (changes: Partial<Draft>) => void;
  onSent: () => void;
}

/** The means to answer a task, or else its outcome. `onward` leads to other tasks. */
export function Actions({ onward, ...props }: Props & { onward: ReactNode }) {
  const { task, viewer } = props;
  const [draft, setDraft, forget] = useKept(`answer of ${viewer.me} to ${task.id}`, BLANK);
  const [isSent, setSent] = useState(false);
  const outcome = useRef<HTMLDivElement>(null);
  // The control that has the keyboard's focus is about to go.
  const keepFocus = () => outcome.current?.focus({ preventScroll: true });
  const form: FormProps = {
    ...props,
    draft,
    edit(changes) {
      if (changes.isRejecting === false) keepFocus();
      setDraft((old) => ({ ...old, ...changes }));
    },
    onSent() {
      forget();
      setSent(true);
      keepFocus();
      outcome.current?.scrollIntoView({ block: "nearest" });
    },
  };
  const hasOutcome = Boolean(task.ended_at || ownVote(task, viewer));
  const isOwnAnswer = ownVote(task, viewer) || (task.ended_at && task.assignee === viewer.me);
  const isOpen = canAnswer(task, viewer) && !isSent;
  return (
    <div className="ax-answering">
      <div role="status" tabIndex={-1} ref={outcome}>
        <Outcome task={task} viewer={viewer} />
        {!hasOutcome && !isOpen && (
          <div className="ax-outcome" data-status="active">
            {isSent
              ? "Your answer was recorded."
              : `Only ${task.assignee} can answer this, until they release it.`}
          </div>
        )}
      </div>
      {isOpen && (draft.isRejecting ? <RejectForm {...form} /> : <AnswerForm {...form} />)}
      {!isOpen && !isOwnAnswer && <Unsent {...form} discard={forget} />}
      {!isOpen && <div className="ax-row ax-actions ax-appearing">{onward}</div>}
    </div>
  );
}

function AnswerForm({ task, contents, draft, edit, onSent, send }: FormProps) {
  const { form } = contents;
  const { run, busy, refusal } = useCommand(send);
  const [found, setFound] = useState<Record<string, string> | null>(null);
  const faults = new Map(Object.entries(found ?? (refusal ? (refusal.fields ?? {}) : contents.faults)));
  const fields = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (!refusal && !found) return;
    fields.current?.querySelector<HTMLElement>("[aria-invalid=true], [data-invalid=true]")?.focus();
  }, [refusal, found]);

  const submit = async () => {
    const unfinished = faultsOf(form, draft.answers);
    if (Object.keys(unfinished).length > 0) return setFound(unfinished);
    const isSent = await (isDecision(task)
      ? run("approve", { task_id: task.id })
      : run("complete", { task_id: task.id, answers: answersOf(form, draft.answers) }));
    setFound(null);
    if (isSent) onSent();
  };
  return (
    <Form className="ax-form" onSubmit={submit}>
      <div className="ax-fields" ref={fields}>
        {form.length > 0 && (
          <Fields
            fields={form}
            value={draft.answers}
            faultOf={(name) => faults.get(name)}
            onChange={(answers) => edit({ answers })}
          />
        )}
      </div>
      <div className="ax-row ax-actions ax-appearing">
        <Submit busy={busy}>{isDecision(task) ? "Approve" : form.length ? "Submit" : "Complete"}</Submit>
        <Button onClick={() => edit({ isRejecting: true })}>Reject…</Button>
        {!task.quorum && task.status !== "delegated" && (
          <span className={task.assignee ? "ax-appearing" : undefined}>
            <Button onClick={() => run(task.assignee ? "release" : "claim", { task_id: task.id })}>
              {task.assignee ? "Release claim" : "Claim"}
            </Button>
          </span>
        )}
      </div>
      {!form.some((field) => faults.has(field.name) && refusal?.fields?.[field.name]) && (
        <Alert message={refusal?.message} />
      )}
    </Form>
  );
}

function RejectForm({ task, draft: { reason }, edit, onSent, send }: FormProps) {
  const { run, busy, refusal } = useCommand(send);
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => input.current?.focus(), []);

  const submit = async () => {
    if (reason.trim() && (await run("reject", { task_id: task.id, reason }))) onSent();
  };
  return (
    <Form className="ax-form" onSubmit={submit}>
      <label className="ax-field">
        <span className="ax-label" data-required>
          Reason for rejecting
        </span>
        <input
          className="ax-input"
          ref={input}
          value={reason}
          onChange={(event) => edit({ reason: event.currentTarget.value })}
        />
      </label>
      <div className="ax-row ax-actions ax-appearing">
        <Submit busy={busy || !reason.trim()} tone="danger">
          {task.quorum ? "Vote against" : "Reject"}
        </Submit>
        <Button onClick={() => edit({ isRejecting: false })}>Back</Button>
      </div>
      <Alert message={refusal?.message} />
    </Form>
  );
}

/** What was typed for a task that someone else answered or claimed first. It stays until it is discarded. */
function Unsent({ contents, draft, discard }: FormProps & { discard: () => void }) {
  const hasAnswers = Object.keys(draft.answers).length > 0;
  if (!hasAnswers && !draft.reason) return null;
  return (
    <section className="ax-form" aria-label="Not sent">
      <strong>What you typed was not sent</strong>
      {hasAnswers && (
        <fieldset className="ax-unsent" disabled>
          <Fields fields={contents.form} value={draft.answers} faultOf={() => ""} onChange={() => {}} />
        </fieldset>
      )}
      {draft.reason && <div className="ax-description">Reason for rejecting: {draft.reason}</div>}
      <div className="ax-appearing">
        <Button onClick={discard}>Discard what I typed</Button>
      </div>
    </section>
  );
}
