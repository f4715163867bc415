import { useState } from "react";
import { Labelled, LabelledInput, Select } from "../editor/inputs";
import { asText } from "../editor/json";
import { useAnswer } from "../editor/useAnswer";
import { useDefining } from "../editor/useDefining";
import { Check } from "../shared/controls";
import { Button, Form, Submit } from "../shared/parts";
import type { Schedule } from "./state";

const ZONES = ["UTC", ...Intl.supportedValuesOf("timeZone")];
const CATCH_UPS = [
  ["latest", "Fire once"],
  ["all", "Fire each, in order"],
  ["none", "Skip them"],
] as const;

interface Props {
  old: Schedule | null;
  suggestedName: string;
  ofNotebook: boolean;
  close: () => void;
}

export function ScheduleForm({ old, suggestedName, ofNotebook, close }: Props) {
  const [form, setForm] = useState({
    name: old?.name ?? suggestedName,
    cron: old?.cron ?? "0 9 * * MON-FRI",
    timezone: old?.timezone ?? Intl.DateTimeFormat().resolvedOptions().timeZone,
    subject: old?.subject ?? "",
    inputs: old?.inputs ?? "",
    catch_up: old?.catch_up ?? "latest",
    live: old?.live ?? false,
  });
  const preview = useAnswer<string[]>("preview", { cron: form.cron, timezone: form.timezone.trim() }, 200);
  const { define, busy, notice } = useDefining("schedule");
  const save = async (replace: boolean) => (await define({ form, new: !old }, replace)) && close();
  const bound = (key: Exclude<keyof typeof form, "live">) => ({
    value: form[key],
    onChange: (text: unknown) => setForm({ ...form, [key]: asText(text) }),
  });

  return (
    <Form className="ax-wf-editing" onSubmit={() => save(false)}>
      <div className="ax-ed-form">
        {old ? <strong>{old.name}</strong> : <LabelledInput label="Name" {...bound("name")} />}
        <div className="ax-ed-pair">
          <LabelledInput label="Cron" hint="minute hour day month weekday" code {...bound("cron")} />
          <LabelledInput label="Time zone" suggestions={ZONES} {...bound("timezone")} />
        </div>
        {!ofNotebook && (
          <LabelledInput label="Subject" hint={`schedule/${form.name}`} {...bound("subject")} />
        )}
        <LabelledInput
          hint='JSON, such as {"limit": 10}'
          code
          rows={2}
          label={ofNotebook ? "Parameters" : "Inputs"}
          {...bound("inputs")}
        />
        <Labelled label="Firings missed while nothing ran">
          <Select label="Firings missed while nothing ran" options={[...CATCH_UPS]} {...bound("catch_up")} />
        </Labelled>
        {ofNotebook && (
          <Check on={form.live} set={(live) => setForm({ ...form, live })}>
            Run the file as it is at each firing, not a copy of it as it is saved now
          </Check>
        )}
        {notice(() => save(true))}
        <div className="ax-row">
          <Submit busy={busy}>Save schedule</Submit>
          <Button onClick={close}>Cancel</Button>
        </div>
      </div>
      <section className="ax-wf-preview" aria-label="Next firings" aria-live="polite">
        <span className="ax-muted">Next firings</span>
        {preview.result?.map((time) => (
          <code key={time}>{time}</code>
        ))}
        {preview.refusal && <span className="ax-ed-fault">{preview.refusal}</span>}
      </section>
    </Form>
  );
}
