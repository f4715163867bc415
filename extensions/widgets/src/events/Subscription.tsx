import { DurationSetting, Select as LabelledSelect } from "../editor/inputs";
import { useAnswer } from "../editor/useAnswer";
import type {
  FilterPreview as Preview,
  SubscriptionForm as Rule,
  SubscriptionState,
} from "../generated/widgets/definitions/subscription";
import { Check, Chip, Select, Setting, TextSetting } from "../shared/controls";
import { DefinitionForm, DefinitionHeader, RemovedPage } from "../shared/definition";
import { counted } from "../shared/format";
import { useKept } from "../shared/kept";
import { Alert, Empty, Notices, Status } from "../shared/parts";
import { Narrow, Table, When } from "../shared/Table";
import type { ViewProps } from "../shared/view";
import "./subscription.css";

interface Draft {
  name: string;
  /** The revision that is being edited. */
  revision: number | null;
  /** The event types as they were typed. */
  types: string;
  form: Rule;
}

const IF_ACTIVE = [
  ["skip", "Start nothing"],
  ["queue", "Start another when it has ended"],
  ["latest", "Start one when it has ended, for the newest event only"],
  ["replace", "Cancel it, and start another"],
] as const;

const GATHERINGS: [Rule["gathering"], string][] = [
  ["none", "A run for each event"],
  ["debounce", "One run when the events pause"],
  ["batch", "One run for each batch of events"],
];

export function Subscription({ state, send }: ViewProps<SubscriptionState>) {
  const { definition, removed } = state;
  const what = definition ? `subscription ${definition.name}` : `a new subscription to ${state.form.start}`;
  const [edited, setEdited, forget] = useKept<Draft | null>(`edits of ${what}`, null);
  if (removed) return <RemovedPage noun="subscription" removed={removed} />;
  const draft = edited ?? {
    name: definition?.name ?? "",
    revision: definition?.revision ?? null,
    types: state.form.on.join(", "),
    form: state.form,
  };
  const { name, revision, form } = draft;
  const edit = (changes: Partial<Rule>, more?: Partial<Draft>) =>
    setEdited({ ...draft, ...more, form: { ...form, ...changes } });
  const recent = state.event_types.length
    ? ` Recent types: ${state.event_types.slice(0, 6).join(", ")}.`
    : "";
  const setTypes = (types: string) =>
    edit({ on: types.split(",").flatMap((type) => type.trim() || []) }, { types });
  return (
    <section aria-label="Subscription">
      <DefinitionHeader noun="subscription" definition={definition} send={send} />
      <DefinitionForm draft={{ name, revision, form }} isEdited={edited !== null} forget={forget}>
        {!definition && <TextSetting name="Name" value={name} set={(name) => edit({}, { name })} />}
        <TextSetting
          name="Event types"
          code
          hint={`With commas between them. Leave it empty for every type.${recent}`}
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
        {form.start.length > 0 && <Starting form={form} edit={edit} />}
        <Setting name="Waiting runs">
          <Check on={form.dispatch} set={(dispatch) => edit({ dispatch })}>
            Wake runs that wait for the event
          </Check>
        </Setting>
      </DefinitionForm>
      <FilterPreview on={form.on} filter={form.filter} />
    </section>
  );
}

/** How the events start runs. */
function Starting({ form, edit }: { form: Rule; edit: (changes: Partial<Rule>) => void }) {
  const text = (key: "debounce" | "batch_size" | "batch_within" | "subject") => ({
    value: form[key],
    set: (value: string) => edit({ [key]: value }),
  });
  const isGathered = form.gathering !== "none";
  return (
    <>
      <Setting
        name="How often"
        hint={
          isGathered &&
          "The run gets all of those events. Any that come while it is active wait for the next."
        }
      >
        <LabelledSelect
          label="How often"
          value={form.gathering}
          options={GATHERINGS}
          onChange={(gathering) => edit({ gathering: gathering as Rule["gathering"] })}
        />
      </Setting>
      {form.gathering === "debounce" && (
        <DurationSetting
          name="Pause"
          hint="Such as 30 seconds. If the events never pause, the run starts after ten times this."
          {...text("debounce")}
        />
      )}
      {form.gathering === "batch" && (
        <>
          <TextSetting
            name="Batch size"
            hint="A run starts when this many events have come."
            {...text("batch_size")}
          />
          <DurationSetting
            name="Longest wait"
            hint="Such as 5 minutes. A smaller batch starts when its first event has waited this long."
            {...text("batch_within")}
          />
        </>
      )}
      <TextSetting
        name="Subject"
        hint="One subject for all of the runs, such as orders. If empty, each event's own subject."
        {...text("subject")}
      />
      {!isGathered && (
        <Setting
          name="If a run is active"
          hint="That is, an active run of the same workflow on that subject."
        >
          <LabelledSelect
            label="If a run is active"
            value={form.if_active}
            options={[...IF_ACTIVE]}
            onChange={(if_active) => edit({ if_active })}
          />
        </Setting>
      )}
    </>
  );
}

function FilterPreview({ on, filter }: Pick<Rule, "on" | "filter">) {
  const { result: preview, refusal } = useAnswer<Preview>("preview", { on, filter }, 200);
  return (
    <section className="ax-ruled" aria-label="Preview">
      <div className="ax-row ax-padded">
        <h4 className="ax-title">Preview</h4>
        <span className="ax-muted" role="status">
          {preview &&
            preview.examined > 0 &&
            `${preview.matches.toLocaleString()} of the last ${counted(preview.examined, "event")} would match.`}
          {preview && preview.errors > 0 && ` The filter fails on ${preview.errors.toLocaleString()}.`}
        </span>
      </div>
      <Alert message={refusal} />
      <Notices sentences={preview?.misspellings ?? []} />
      {preview?.examined === 0 && (
        <Empty title="No events to try it on">Check the types, or emit such an event first.</Empty>
      )}
      {preview && preview.rows.length > 0 && (
        <Table columns={["Result", "Event", "Ref", "Why", "Received"]}>
          {preview.rows.map((row, index) => (
            // biome-ignore lint/suspicious/noArrayIndexKey: each preview replaces all rows
            <tr key={index}>
              <td>
                <Status status={row.outcome} />
              </td>
              <Narrow>{row.type}</Narrow>
              <Narrow>{row.ref}</Narrow>
              <td className="ax-wide ax-why">
                {row.reasons.map((reason) => (
                  <div key={reason}>{reason}</div>
                ))}
                <div className="ax-clip ax-muted" title={row.payload}>
                  <code>{row.payload}</code>
                </div>
              </td>
              <When iso={row.received_at} />
            </tr>
          ))}
        </Table>
      )}
    </section>
  );
}
