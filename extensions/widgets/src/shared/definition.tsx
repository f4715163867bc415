/** What the pages of workflows, actions and subscriptions share. The other end is widgets/definitions/page.py. */
import { type ReactNode, useContext, useState } from "react";
import type { Confirmation, Saved } from "../generated/services/editing/questions";
import type { Removed } from "../generated/services/editing/removal";
import type { DefinitionFacts } from "../generated/widgets/definitions/page";
import { Navigation } from "./host";
import { Alert, Button, Empty, Form, Header, Submit, Time } from "./parts";
import { Question, useQuestioned } from "./questions";
import { useCommand } from "./useCommand";
import type { Send } from "./view";

export function DefinitionHeader(props: {
  noun: string;
  definition: DefinitionFacts | null;
  send: Send;
  children?: ReactNode;
}) {
  const { noun, definition } = props;
  const { run, busy, refusal } = useCommand(props.send);
  const removal = useQuestioned<Removed>("remove");
  if (!definition) return <Header title={`New ${noun}`} />;
  const { title, paused, revision, place, defined_at } = definition;
  const facts = (
    <>
      <span>
        {noun}, revision {revision}
      </span>
      <Time iso={defined_at} />
      {place && <span title={place}>from {place.startsWith("/") ? place.split("/").at(-1) : place}</span>}
    </>
  );
  return (
    <>
      <Header title={title} status={paused ? "paused" : undefined} facts={facts}>
        {props.children}
        <Button disabled={busy} onClick={() => run("pause", { paused: !paused })}>
          {paused ? "Resume" : "Pause"}
        </Button>
        <Button onClick={() => removal.send({})}>Remove…</Button>
      </Header>
      <Alert message={refusal?.message} />
      {removal.notice((answered) => removal.send({}, answered))}
    </>
  );
}

/** Takes the place of a page whose definition has been removed. */
export function RemovedPage({ noun, removed }: { noun: string; removed: Removed }) {
  return (
    <section aria-label={`Removed ${noun}`} role="status">
      <Header title={removed.title} status="removed" />
      <Empty title={`This ${noun} has been removed`}>
        {removed.notes.map((note) => (
          <div key={note}>{note}</div>
        ))}
      </Empty>
    </section>
  );
}

/** Sends `save`, and shows its question, refusal or outcome. */
export function DefinitionForm(props: {
  /** The arguments of `save`. */
  draft: object;
  isEdited: boolean;
  /** Whether saving can change something even though nothing was edited. */
  isAlwaysSavable?: boolean;
  /** Runs before saving. It resolves to a reason not to save, or to null. */
  prepare?: () => Promise<string | null | undefined>;
  /** Drops the edits, once they are saved or discarded. */
  forget: () => void;
  children: ReactNode;
}) {
  const { draft, isEdited } = props;
  const command = useQuestioned<Saved>("save", JSON.stringify(draft));
  const [saved, setSaved] = useState<Saved | null>(null);
  const [isDiscarding, setDiscarding] = useState(false);
  const canSave = isEdited || props.isAlwaysSavable;

  async function save(answered?: Confirmation) {
    if (!canSave) return;
    setSaved(null);
    const reason = await props.prepare?.();
    if (reason) return command.fail(reason);
    const outcome = await command.send(draft, answered);
    setSaved(outcome);
    if (outcome) props.forget();
  }
  function discard() {
    setDiscarding(false);
    setSaved(null);
    command.fail(undefined);
    props.forget();
  }

  const outcome = saved?.is_changed
    ? `Saved as revision ${saved.revision}.`
    : saved && "Nothing had changed.";
  return (
    <Form className="ax-stack ax-padded" onSubmit={() => save()}>
      {/* Whatever was typed while a save is on its way would be dropped with the saved edits. */}
      <fieldset className="ax-stack ax-fields" disabled={command.busy}>
        {props.children}
      </fieldset>
      <div className="ax-setting">
        <span />
        <div className="ax-wrap">
          <Submit busy={command.busy || !canSave}>Save</Submit>
          {isEdited && <Button onClick={() => setDiscarding(true)}>Discard…</Button>}
          <span className="ax-muted" role="status">
            {isEdited ? "Unsaved changes" : outcome}
          </span>
        </div>
      </div>
      {isDiscarding && isEdited ? (
        <Question button="Discard them" agree={discard} cancel={() => setDiscarding(false)}>
          Discard your unsaved changes?
        </Question>
      ) : (
        command.notice(save)
      )}
    </Form>
  );
}

/** Opens the page of a definition that does not exist yet. */
export function NewButton({
  page,
  args = {},
  children,
}: {
  page: string;
  args?: object;
  children: ReactNode;
}) {
  const open = useContext(Navigation);
  return open && <Button onClick={() => open(page, args)}>{children}</Button>;
}
