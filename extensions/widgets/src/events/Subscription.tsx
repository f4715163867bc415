import { useRef, useState } from "react";
import { Check, Chip, Select, Setting, TextSetting, useSettled } from "../shared/controls";
import { type Definition, DefinitionForm, DefinitionHeader } from "../shared/definition";
import { counted } from "../shared/format";
import { useRequest } from "../shared/host";
import { Alert, Empty, Status } from "../shared/parts";
import { Narrow, Table, When, Wide } from "../shared/Table";
import type { Reply, ViewProps } from "../shared/view";

interface Rule {
  on: string[];
  filter: string;
  start: string[];
  dispatch: boolean;
  if_active: string;
}

interface Draft {
  name: string;
  /** The one that is being edited. */
  revision: number | null;
  /** The event types as they were typed. */
  types: string;
  form: Rule;
}

interface Preview {
  examined: number;
  matches: number;
  errors: number;
  rows: { type: string; ref: string; received_at: string; payload: string; error: string }[];
}

const IF_ACTIVE: Record<string, string> = {
  skip: "While the subject has an active run of the workflow, the event starts nothing.",
  queue: "The event waits its turn, and starts a run when the active one has ended.",
  latest: "As with queue, but only the newest event waits.",
  replace: "The active run is cancelled, and the event starts a new one.",
};

export function Subscription({
  state,
  send,
}: ViewProps<{ definition: Definition | null; form: Rule; workflows: string[] }>) {
  const { definition } = state;
  const [edited, setEdited] = useState<Draft | null>(null);
  const draft = edited ?? {
    name: definition?.name ?? "",
    revision: definition?.revision ?? null,
    types: state.form.on.join(", "),
    form: state.form,
  };
  const { name, revision, form } = draft;
  const edit = (changes: Partial<Rule>, more?: Partial<Draft>) =>
    setEdited({ ...draft, ...more, form: { ...form, ...changes } });
  const setTypes = (types: string) =>
    edit({ on: types.split(",").flatMap((type) => type.trim() || []) }, { types });
  return (
    <section aria-label="Subscription">
      <DefinitionHeader noun="subscription" definition={definition} send={send} />
      <DefinitionForm draft={edited && { name, revision, form }} done={() => setEdited(null)}>
        {!definition && <TextSetting name="Name" value={name} set={(name) => edit({}, { name })} />}
        <TextSetting
          name="Event types"
          code
          hint="With commas between them. Leave it empty for every type."
          value={draft.types}
          set={setTypes}
        />
        <TextSetting
          name="Filter"
          code
          lines={1}
          value={form.filter}
          set={(filter) => edit({ filter })}
          hint={
            <>
              Optional, as in <code>event.payload.amount &gt; 500</code>.
            </>
          }
        />
        <Setting name="Starts">
          <div className="ax-wrap">
            {form.start.map((workflow) => (
              <Chip
                key={workflow}
                text={workflow}
                remove={() => edit({ start: form.start.filter((other) => other !== workflow) })}
              />
            ))}
            <Select
              key={form.start.length}
              label="Add a workflow"
              none="Add a workflow…"
              value=""
              options={state.workflows.filter((workflow) => !form.start.includes(workflow))}
              choose={(workflow) => edit({ start: [...form.start, workflow] })}
            />
          </div>
        </Setting>
        {form.start.length > 0 && (
          <Setting name="If active" hint={IF_ACTIVE[form.if_active]}>
            <Select
              label="If active"
              value={form.if_active}
              options={Object.keys(IF_ACTIVE)}
              choose={(if_active) => edit({ if_active })}
            />
          </Setting>
        )}
        <Setting name="Dispatch">
          <Check on={form.dispatch} set={(dispatch) => edit({ dispatch })}>
            Wake runs that wait for the event
          </Check>
        </Setting>
      </DefinitionForm>
      <FilterPreview on={form.on} filter={form.filter} />
    </section>
  );
}

function FilterPreview({ on, filter }: Pick<Rule, "on" | "filter">) {
  const request = useRequest();
  const [reply, setReply] = useState<Reply | null>(null);
  const newest = useRef("");
  useSettled(JSON.stringify([on, filter]), async (asked) => {
    newest.current = asked;
    const answer = await request("preview", { on, filter });
    if (newest.current === asked) setReply(answer);
  });
  const preview = reply?.result as Preview | null | undefined;
  return (
    <section className="ax-ruled" aria-label="Preview">
      <div className="ax-row ax-padded">
        <h4 className="ax-title">Preview</h4>
        <span className="ax-muted" role="status">
          {preview &&
            `${preview.matches.toLocaleString()} of the last ${counted(preview.examined, "event")} would match.`}
          {preview && preview.errors > 0 && ` The filter fails on ${preview.errors.toLocaleString()}.`}
        </span>
      </div>
      <Alert message={reply?.refusal?.message} />
      {preview?.examined === 0 && (
        <Empty title="No events to try it on">Check the types, or emit such an event first.</Empty>
      )}
      {preview && preview.rows.length > 0 && (
        <Table columns={["Result", "Event", "Ref", "Payload", "Received"]}>
          {preview.rows.map((row, index) => (
            // biome-ignore lint/suspicious/noArrayIndexKey: each preview replaces all rows
            <tr key={index}>
              <td>
                <Status status={row.error ? "filter-error" : "match"} />
              </td>
              <Narrow>{row.type}</Narrow>
              <Narrow>{row.ref}</Narrow>
              <Wide note={row.error}>
                <code title={row.payload}>{row.payload}</code>
              </Wide>
              <When iso={row.received_at} />
            </tr>
          ))}
        </Table>
      )}
    </section>
  );
}
