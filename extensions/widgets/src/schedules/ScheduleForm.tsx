import { useEffect, useRef, useState } from "react";
import { useAnswer } from "../editor/useAnswer";
import type {
  ScheduleForm as Blank,
  ScheduleDraft,
  ScheduleSaved,
} from "../generated/services/read_models/schedules";
import { isMail, MailAccount } from "../notices/MailAccount";
import { useAddress } from "../notices/useAddress";
import { Check } from "../shared/controls";
import { duration } from "../shared/format";
import { useRequest } from "../shared/host";
import { useKept } from "../shared/kept";
import { jupyterLab } from "../shared/lab";
import { Alert, Button, Form, Submit } from "../shared/parts";
import type { Refusal } from "../shared/view";
import { ChoiceField, Section, TextField } from "./Field";
import { Inputs } from "./Inputs";
import { TimePicker } from "./TimePicker";
import { WhomToTell } from "./WhomToTell";

const CATCH_UPS: [string, string][] = [
  ["latest", "Run once, for the latest of them"],
  ["all", "Run each of them, in order"],
  ["none", "Skip them"],
];
const RETRIES = [0, 1, 2, 3, 5];
const DEADLINES_S = [900, 3600, 7200, 21_600, 86_400];
const LOCAL_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;

export const fileName = (path: string) => path.split("/").at(-1) ?? path;

interface Props {
  /** Null for a new schedule. */
  name: string | null;
  /** What the draft is kept under. */
  draftName: string;
  /** Changes when the notebook is saved, since its parameters may then be others. */
  version: string | null;
  close: (saved: ScheduleSaved | null) => void;
}

export function ScheduleForm({ name, draftName, version, close }: Props) {
  const request = useRequest();
  const [typed, setTyped, forget] = useKept<ScheduleDraft | null>(draftName, null);
  const asked = { name, workflow: typed?.workflow ?? null, version };
  const { result: blank, refusal: unreadable } = useAnswer<Blank>("schedule_form", asked);
  const [typedAddress, setAddress] = useAddress(`whom to tell in ${draftName}`);
  const address = typedAddress ?? "";
  const [busy, setBusy] = useState(false);
  const isSending = useRef(false);
  const [trouble, setTrouble] = useState<(Refusal & { isQuestion?: boolean }) | null>(null);
  const end = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const fault = trouble && end.current?.closest("form")?.querySelector<HTMLElement>("[aria-invalid=true]");
    fault?.focus();
  }, [trouble]);
  const finish = (saved: ScheduleSaved | null) => {
    forget();
    setAddress(null);
    close(saved);
  };

  if (!blank) {
    return (
      <div className="ax-sc-form" aria-busy={!unreadable}>
        {unreadable ? <Alert message={unreadable} /> : <span className="ax-muted">Loading…</span>}
        <div>{unreadable && <Button onClick={() => finish(null)}>Cancel</Button>}</div>
      </div>
    );
  }
  const begun = typed ?? { ...blank.draft, timezone: name ? blank.draft.timezone : LOCAL_ZONE };
  // The notebook may have been renamed since the draft was begun.
  const draft = blank.is_file_missing ? begun : { ...begun, notebook: blank.draft.notebook };
  const faults = new Map(Object.entries(trouble?.fields ?? {}));
  const change = (changes: Partial<ScheduleDraft>) => {
    setTyped({ ...draft, ...changes });
    // The answer to a question is about the draft as it was when the question was asked.
    if (trouble?.isQuestion) setTrouble(null);
  };
  const bound = (key: "name" | "subject" | "catch_up" | "notebook" | "report_to") => ({
    value: draft[key] ?? "",
    fault: faults.get(key),
    set: (text: string) => change({ [key]: text }),
  });
  const chooseWorkflow = (workflow: string) =>
    change({ workflow, name: name || (draft.name !== (draft.workflow ?? "") ? draft.name : workflow) });

  async function save(replace: boolean) {
    if (isSending.current) return;
    isSending.current = true;
    setBusy(true);
    const unsaved = draft.notebook && (await jupyterLab()?.saveFirst(draft.notebook));
    const { refusal, result } = unsaved
      ? { refusal: { message: unsaved }, result: null }
      : await request("schedule_save", { draft, address, replace });
    const saved = result as ScheduleSaved | null;
    isSending.current = false;
    setBusy(false);
    if (refusal) setTrouble(refusal);
    else if (saved?.question) setTrouble({ message: saved.question, isQuestion: true });
    else finish(saved);
  }

  const { notebook } = draft;
  const noun = notebook === null ? "input" : "parameter";
  const hasRuns = notebook !== null && !blank.is_trigger;
  return (
    <Form className="ax-sc-form" onSubmit={() => save(false)}>
      {!name && <strong className="ax-title">New schedule</strong>}
      {(!name || blank.workflows || blank.is_file_missing) && (
        <div className="ax-sc-grid">
          {blank.workflows && (
            <ChoiceField
              label="Workflow"
              hint="To schedule a notebook, open it and press Schedule in its toolbar."
              fault={faults.get("workflow")}
              options={[["", "Choose…"], ...blank.workflows.map((id): [string, string] => [id, id])]}
              value={draft.workflow ?? ""}
              set={chooseWorkflow}
            />
          )}
          {!name && <TextField label="Name of the schedule" {...bound("name")} />}
          {blank.is_file_missing && (
            <TextField label="Notebook" hint="The file has gone. Give its new path." {...bound("notebook")} />
          )}
        </div>
      )}
      <Section title="When">
        <TimePicker cron={draft.cron} timezone={draft.timezone} change={change} />
      </Section>
      <Section title={notebook === null ? "Inputs" : "Parameters"}>
        {notebook !== null && blank.parameters.length === 0 && (
          <span className="ax-muted">
            Tag a cell <code>parameters</code>, and each variable that it sets gets a field here.
          </span>
        )}
        <Inputs
          {...{ faults, noun }}
          parameters={blank.parameters}
          inputs={draft.inputs}
          change={(inputs) => change({ inputs })}
        />
      </Section>
      {notebook !== null && (
        <Section title="Each time">
          <span>
            {blank.is_trigger
              ? "This notebook is a trigger: it runs from top to bottom, and emits what is new as events."
              : "The notebook runs from top to bottom, and is listed under Runs."}
          </span>
          <Check on={draft.live} set={(live) => change({ live })}>
            Run the file as it is at that time
          </Check>
          {!draft.live && !blank.is_file_missing && (
            <span className="ax-muted ax-sc-indented">
              Saving stores a copy of {fileName(notebook)} as it is now. Later edits run only once you store
              them.
            </span>
          )}
          {hasRuns && (
            <Check on={draft.report} set={(report) => change({ report })}>
              Make a report of its text and results, to keep or to mail
            </Check>
          )}
          {hasRuns && draft.report && (
            <div className="ax-sc-indented">
              <TextField label="Mail the report to" placeholder="you@example.com" {...bound("report_to")} />
            </div>
          )}
        </Section>
      )}
      <Section title="If it fails">
        <div className="ax-sc-grid">
          {hasRuns && (
            <ChoiceField
              label="Retries"
              hint="A retry goes on from the cell that failed."
              options={RETRIES.map((n) => [`${n}`, n ? `Up to ${n}` : "None"])}
              value={`${draft.retries}`}
              set={(text) => change({ retries: Number(text) })}
            />
          )}
          <ChoiceField
            label="Count it as late"
            options={[...new Set([0, ...DEADLINES_S, draft.expect_within_s ?? 0])].map((seconds) => [
              `${seconds}`,
              seconds ? `If it has not succeeded after ${duration(seconds * 1000)}` : "Never",
            ])}
            value={`${draft.expect_within_s ?? 0}`}
            set={(text) => change({ expect_within_s: Number(text) || null })}
          />
        </div>
        <WhomToTell
          choices={blank.notices}
          chosen={draft.notices}
          choose={(notices) => change({ notices })}
          fault={faults.get("address")}
          {...{ address, setAddress }}
        />
      </Section>
      {(isMail(address) || (draft.report && isMail(draft.report_to))) && (
        <MailAccount saved={() => setTrouble(null)} />
      )}
      <details open={faults.has("subject") || undefined}>
        <summary>More settings</summary>
        <div className="ax-sc-grid">
          <ChoiceField
            label="Times missed while nothing was running"
            options={CATCH_UPS}
            {...bound("catch_up")}
          />
          {!blank.is_trigger && (
            <TextField
              label="Subject"
              hint="The page that collects its runs and reports."
              placeholder={`schedule/${draft.name}`}
              {...bound("subject")}
            />
          )}
        </div>
      </details>
      {blank.shared_with.length > 0 && (
        <span className="ax-muted">
          The stored notebook, its retries and its report are shared with {blank.shared_with.join(", ")}.
        </span>
      )}
      {trouble?.isQuestion ? (
        <div className="ax-notice ax-wrap ax-appearing" data-status="waiting" role="alert">
          <span className="ax-grow">{trouble.message}</span>
          <Button tone="danger" disabled={busy} onClick={() => save(true)}>
            Replace it
          </Button>
        </div>
      ) : (
        <Alert message={trouble?.message} />
      )}
      <div className="ax-row" ref={end}>
        <Submit busy={busy}>Save schedule</Submit>
        <Button onClick={() => finish(null)}>{typed || address ? "Discard changes" : "Cancel"}</Button>
      </div>
    </Form>
  );
}
