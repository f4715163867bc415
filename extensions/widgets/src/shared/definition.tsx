import { type ReactNode, useContext, useState } from "react";
import { Confirmed } from "./controls";
import { Navigation, useRequest } from "./host";
import { Alert, Button, Form, Header, Submit, Time } from "./parts";
import { useCommand } from "./useCommand";
import type { Send } from "./view";

/** The other end is `DefinitionPage` in axiom_nb/widgets/definition.py. */
export interface Definition {
  name: string;
  revision: number;
  paused: boolean;
  /** The notebook or file that it came from. */
  place: string | null;
  defined_at: string;
}

export function DefinitionHeader(props: {
  noun: string;
  definition: Definition | null;
  send: Send;
  children?: ReactNode;
}) {
  const { noun, definition } = props;
  const { run, busy, refusal } = useCommand(props.send);
  if (!definition) return <Header title={`New ${noun}`} />;
  const { name, paused, revision, place, defined_at } = definition;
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
      <Header title={name} status={paused ? "paused" : undefined} facts={facts}>
        {props.children}
        <Button disabled={busy} onClick={() => run("pause", { paused: !paused })}>
          {paused ? "Resume" : "Pause"}
        </Button>
        <Confirmed label="Remove…" confirm={`Remove this ${noun}`} busy={busy} act={() => run("remove")} />
      </Header>
      <Alert message={refusal?.message} />
    </>
  );
}

/** Sends `save` with the `draft`, and asks before that replaces what was defined elsewhere. */
export function DefinitionForm(props: {
  /** Null while there is nothing to save. */
  draft: Record<string, unknown> | null;
  /** After saving or discarding. */
  done: () => void;
  children: ReactNode;
}) {
  const request = useRequest();
  const [busy, setBusy] = useState(false);
  const [outcome, setOutcome] = useState<{ refusal?: string; question?: string }>({});
  const finish = () => {
    setOutcome({});
    props.done();
  };
  const save = async (replace: boolean) => {
    if (busy || !props.draft) return;
    setBusy(true);
    const { refusal, result } = await request("save", { ...props.draft, replace });
    setBusy(false);
    if (refusal || result) setOutcome({ refusal: refusal?.message, question: result as string });
    else finish();
  };
  return (
    <Form className="ax-stack ax-padded" onSubmit={() => save(false)}>
      {props.children}
      <Alert message={outcome.refusal} />
      {outcome.question && (
        <div className="ax-notice ax-row" data-status="waiting" role="alert">
          <span className="ax-grow">{outcome.question}</span>
          <Button tone="danger" disabled={busy} onClick={() => save(true)}>
            Replace it
          </Button>
        </div>
      )}
      <div className="ax-setting">
        <span />
        <div className="ax-row">
          <Submit busy={busy || !props.draft}>Save</Submit>
          {props.draft && <Button onClick={finish}>Discard changes</Button>}
        </div>
      </div>
    </Form>
  );
}

/** Opens the page of a definition that does not exist yet. */
export function NewButton({ page, children }: { page: string; children: ReactNode }) {
  const open = useContext(Navigation);
  return open && <Button onClick={() => open(page, {})}>{children}</Button>;
}
