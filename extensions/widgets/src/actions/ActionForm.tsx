// biome-ignore-all lint/suspicious/noTemplateCurlyInString: that is how a secret is named
import { useEffect, useState } from "react";
import { Check, Select, Setting, TextSetting } from "../shared/controls";
import { DefinitionForm } from "../shared/definition";
import { useRequest } from "../shared/host";
import { Alert, Button } from "../shared/parts";
import type { Reply } from "../shared/view";
import { NotebookOptions, type Options } from "./NotebookOptions";

interface Field {
  name: string;
  type: string;
  required: boolean;
  /** The field as it was, with the settings that have no control here. */
  stored: string;
}

/** The other end is axiom_nb/widgets/action_form.py. */
type Draft = {
  name: string;
  revision: number | null;
  form: {
    executionMode: string;
    texts: Record<string, string>;
    inputs: Field[];
    outputs: Field[];
    notebook: Options;
    others: string;
  };
};

const TYPES = ["string", "number", "integer", "boolean", "object", "array", "any"];
const INPUTS = "{{inputs.NAME}} stands for an input.";

/** For each mode, its own boxes, and an example of its other settings. */
const MODES: Record<
  string,
  { boxes: { key: string; name: string; lines?: number; hint?: string }[]; others: string }
> = {
  script: {
    boxes: [
      {
        key: "scriptTemplate",
        name: "Script",
        lines: 4,
        hint: `For bash. ${INPUTS} The last JSON object that it prints is the output.`,
      },
    ],
    others: '{"retry": 3, "environment": {"TOKEN": "${secret:token}"}}',
  },
  notebook: {
    boxes: [
      { key: "path", name: "Notebook", hint: "Its path. Saving stores the notebook as it is now." },
      {
        key: "python",
        name: "Python",
        hint: "Another environment's interpreter, such as .venv/bin/python. If empty, the notebook's kernel.",
      },
    ],
    others: '{"retry": 3, "preload": ["pandas"], "live": true}',
  },
  http: {
    boxes: [
      { key: "url", name: "URL", hint: INPUTS },
      { key: "method", name: "Method", hint: "If empty, GET, or POST where there is a body." },
    ],
    others: '{"headers": {"Authorization": "Bearer ${secret:token}"}, "body": {"id": "{{inputs.id}}"}}',
  },
  agent: {
    boxes: [
      { key: "promptTemplate", name: "Prompt", lines: 4, hint: INPUTS },
      { key: "model", name: "Model", hint: "If empty, the one in the home's settings." },
    ],
    others: '{"allowedTools": ["lookup"], "maxSteps": 10, "maxBudgetUsd": 0.5}',
  },
};

export function ActionForm({ revision }: { revision: number | null }) {
  const request = useRequest();
  const [stored, setStored] = useState<Reply | null>(null);
  const [edited, setEdited] = useState<Draft | null>(null);
  // biome-ignore lint/correctness/useExhaustiveDependencies: only a new revision changes the answer
  useEffect(() => void request("form").then(setStored), [revision]);

  const draft = edited ?? (stored?.result as Draft | null);
  if (!draft) return <Alert message={stored?.refusal?.message} />;
  const { form } = draft;
  const mode = MODES[form.executionMode];
  const edit = (changes: Partial<Draft["form"]>) => setEdited({ ...draft, form: { ...form, ...changes } });
  const text = (key: string) => ({
    value: form.texts[key] ?? "",
    set: (value: string) => edit({ texts: { ...form.texts, [key]: value } }),
  });
  return (
    <DefinitionForm draft={edited} done={() => setEdited(null)}>
      {revision === null && (
        <>
          <TextSetting name="Name" value={draft.name} set={(name) => setEdited({ ...draft, name })} />
          <Setting name="Mode">
            <Select
              label="Mode"
              value={form.executionMode}
              options={Object.keys(MODES)}
              choose={(executionMode) => edit({ executionMode })}
            />
          </Setting>
        </>
      )}
      <TextSetting name="Description" lines={1} {...text("description")} />
      {mode?.boxes.map(({ key, ...box }) => (
        <TextSetting key={key} code {...box} {...text(key)} />
      ))}
      {form.executionMode === "notebook" && (
        <NotebookOptions options={form.notebook} set={(notebook) => edit({ notebook })} />
      )}
      <Fields noun="input" name="Inputs" fields={form.inputs} set={(inputs) => edit({ inputs })} />
      <Fields noun="output" name="Outputs" fields={form.outputs} set={(outputs) => edit({ outputs })} />
      <TextSetting name="Timeout" hint="Seconds for each attempt." {...text("timeoutSeconds")} />
      <TextSetting
        name="Other settings"
        code
        lines={1}
        value={form.others}
        set={(others) => edit({ others })}
        hint={
          <>
            As JSON, such as <code>{mode?.others}</code>.
          </>
        }
      />
    </DefinitionForm>
  );
}

function Fields({
  noun,
  name,
  fields,
  set,
}: {
  noun: string;
  name: string;
  fields: Field[];
  set: (fields: Field[]) => void;
}) {
  const add = () => set([...fields, { name: "", type: "string", required: true, stored: "" }]);
  return (
    <Setting name={name}>
      <div className="ax-stack">
        {fields.map((field, index) => {
          const change = (changes: Partial<Field>) =>
            set(fields.map((each) => (each === field ? { ...field, ...changes } : each)));
          const label = `${noun} ${index + 1}`;
          return (
            // biome-ignore lint/suspicious/noArrayIndexKey: a field's name changes as it is typed
            <div key={index} className="ax-row">
              <input
                className="ax-input"
                data-code
                aria-label={`Name of ${label}`}
                value={field.name}
                onChange={(event) => change({ name: event.currentTarget.value })}
              />
              <Select
                label={`Type of ${label}`}
                value={field.type}
                options={TYPES}
                choose={(type) => change({ type })}
              />
              <Check on={field.required} set={(required) => change({ required })}>
                Required
              </Check>
              <Button label={`Remove ${label}`} onClick={() => set(fields.filter((each) => each !== field))}>
                ×
              </Button>
            </div>
          );
        })}
        <div>
          <Button onClick={add}>Add an {noun}</Button>
        </div>
      </div>
    </Setting>
  );
}
