import { useContext, useRef, useState } from "react";
import { Fold, LabelledInput } from "../editor/inputs";
import { asText } from "../editor/json";
import type { WorkflowContent } from "../generated/widgets/definitions/workflows";
import { FormField } from "../inbox/FormField";
import type { Field } from "../inbox/state";
import { Navigation, useRequest } from "../shared/host";
import { useKept } from "../shared/kept";
import { Alert, Button, Form, Submit } from "../shared/parts";
import type { Refusal } from "../shared/view";

const NOTHING_TYPED = { subject: "", others: "", answers: [] as [name: string, text: string][] };

export function StartForm(props: { content: WorkflowContent; hasDraft: boolean; close: () => void }) {
  const { revision } = props.content;
  const form = props.content.form as unknown as Field[];
  const [request, open] = [useRequest(), useContext(Navigation)];
  const [typed, setTyped, forget] = useKept("start form", NOTHING_TYPED);
  const [busy, setBusy] = useState(false);
  const isSending = useRef(false);
  const [refusal, setRefusal] = useState<Refusal | null>(null);
  const answers = new Map(
    form.map(({ name, initial }) => [name, new Map(typed.answers).get(name) ?? initial]),
  );
  const faults = new Map(Object.entries(refusal?.fields ?? {}));

  async function start() {
    if (isSending.current) return;
    isSending.current = true;
    setBusy(true);
    const reply = await request("start", { ...typed, revision, answers: Object.fromEntries(answers) });
    isSending.current = false;
    setBusy(false);
    setRefusal(reply.refusal);
    if (reply.refusal) return;
    forget();
    props.close();
    open?.("run", { run_id: reply.result });
  }

  return (
    <Form className="ax-wf-part ax-wf-form" onSubmit={start}>
      <LabelledInput
        label="Subject"
        hint="What the run is about, such as order/17"
        value={typed.subject}
        onChange={(text) => setTyped({ ...typed, subject: asText(text) })}
      />
      {form.map((field) => (
        <FormField
          key={field.name}
          field={field}
          value={answers.get(field.name) ?? ""}
          fault={faults.get(field.name)}
          onChange={(text) =>
            setTyped({ ...typed, answers: [...new Map(typed.answers).set(field.name, text)] })
          }
        />
      ))}
      <Fold title={form.length ? "Other inputs" : "Inputs"} open={typed.others !== ""}>
        <LabelledInput
          label="Names and values, as JSON"
          hint='{"limit": 10}'
          code
          rows={2}
          value={typed.others}
          onChange={(text) => setTyped({ ...typed, others: asText(text) })}
        />
      </Fold>
      <Alert message={refusal?.message} />
      <div className="ax-wrap">
        <Submit busy={busy}>Start</Submit>
        <Button onClick={props.close}>Close</Button>
        {props.hasDraft && (
          <span className="ax-muted">This starts revision {revision}, without your unpublished changes.</span>
        )}
      </div>
    </Form>
  );
}
