import { useContext, useState } from "react";
import { LabelledInput } from "../editor/inputs";
import { asText } from "../editor/json";
import { FormField } from "../inbox/FormField";
import { Navigation, useRequest } from "../shared/host";
import { Alert, Button, Form, Submit } from "../shared/parts";
import type { Refusal } from "../shared/view";
import type { Content } from "./state";

export function StartForm(props: { content: Content; hasDraft: boolean; close: () => void }) {
  const { form, revision } = props.content;
  const [request, open] = [useRequest(), useContext(Navigation)];
  const [subject, setSubject] = useState("");
  const [inputs, setInputs] = useState("");
  const [typed, setTyped] = useState(new Map<string, string>());
  const [busy, setBusy] = useState(false);
  const [refusal, setRefusal] = useState<Refusal | null>(null);
  const answers = new Map(form.map(({ name, initial }) => [name, typed.get(name) ?? initial]));
  const faults = new Map(Object.entries(refusal?.fields ?? {}));

  async function start() {
    if (busy) return;
    setBusy(true);
    const reply = await request("start", { subject, inputs, answers: Object.fromEntries(answers) });
    setBusy(false);
    setRefusal(reply.refusal);
    if (reply.refusal) return;
    props.close();
    open?.("run", { run_id: reply.result });
  }

  return (
    <Form className="ax-wf-part ax-wf-form" onSubmit={start}>
      <LabelledInput
        label="Subject"
        hint="What the run is about, such as order/17"
        value={subject}
        onChange={(text) => setSubject(asText(text))}
      />
      {form.map((field) => (
        <FormField
          key={field.name}
          field={field}
          value={answers.get(field.name) ?? ""}
          fault={faults.get(field.name)}
          onChange={(text) => setTyped(new Map(typed).set(field.name, text))}
        />
      ))}
      {form.length === 0 && <InputsField value={inputs} onChange={setInputs} label="Inputs" />}
      <Alert message={refusal?.message} />
      <div className="ax-row">
        <Submit busy={busy}>Start</Submit>
        <Button onClick={props.close}>Cancel</Button>
        {props.hasDraft && (
          <span className="ax-muted">This starts revision {revision}, without your unpublished changes.</span>
        )}
      </div>
    </Form>
  );
}

export function InputsField(props: { label: string; value: string; onChange: (text: string) => void }) {
  return (
    <LabelledInput
      {...props}
      hint='JSON, such as {"limit": 10}'
      code
      rows={2}
      onChange={(text) => props.onChange(asText(text))}
    />
  );
}
