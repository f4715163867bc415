/** The other end is axiom_nb/widgets/definitions/action_form.py. */
import { DurationSetting } from "../editor/inputs";
import { useAnswer } from "../editor/useAnswer";
import type { ActionForm as Form } from "../generated/widgets/definitions/action_form";
import type { ActionDraft } from "../generated/widgets/definitions/actions";
import { Select, Setting, TextSetting } from "../shared/controls";
import { DefinitionForm } from "../shared/definition";
import { useKept } from "../shared/kept";
import { jupyterLab } from "../shared/lab";
import { Alert } from "../shared/parts";
import { Fields } from "./Fields";
import { NotebookOptions, NotebookPicker } from "./NotebookOptions";
import { Options } from "./Options";

/** Only what was edited is kept in the browser, since the stored settings may hold a credential. */
type Edits = { name: string; revision: number | null; form: Partial<Form> };

export function ActionForm(props: { name: string | undefined; revision: number | null }) {
  const { result: stored, refusal } = useAnswer<ActionDraft>("form", {}, 0, props.revision);
  const [edits, setEdits, forget] = useKept<Edits | null>(`edits of action ${props.name ?? ""}`, null);
  if (!stored) return <Alert message={refusal} />;

  const { name, revision } = edits ?? stored;
  const form = { ...stored.form, ...edits?.form };
  const edit = (changes: Partial<Form>, newName = name) =>
    setEdits({ name: newName, revision, form: { ...edits?.form, ...changes } });
  const text = (key: string) => ({
    value: form.texts[key] ?? "",
    set: (value: string) => edit({ texts: { ...form.texts, [key]: value } }),
  });
  const mode = stored.modes.find((each) => each.name === form.mode);

  const isNotebook = form.mode === "notebook";
  const path = text("path").value.trim();
  const saveNotebook = async () =>
    isNotebook && path
      ? jupyterLab()?.saveFirst(path.startsWith("/") ? path : `${stored.folder}/${path}`)
      : null;

  return (
    <DefinitionForm
      draft={{ name, revision, form }}
      isEdited={edits !== null}
      isAlwaysSavable={isNotebook}
      prepare={saveNotebook}
      forget={forget}
    >
      {props.revision === null && (
        <>
          <TextSetting name="Name" value={name} set={(name) => edit({}, name)} />
          <Setting name="Mode">
            <Select
              label="Mode"
              value={form.mode}
              options={stored.modes.map((each) => each.name)}
              choose={(mode) => edit({ mode })}
            />
          </Setting>
        </>
      )}
      <TextSetting name="Description" lines={1} {...text("description")} />
      {mode?.boxes.map(({ key, label, lines, hint }) =>
        isNotebook && key === "path" ? (
          <NotebookPicker key={key} {...{ label, hint }} folder={stored.folder} {...text(key)} />
        ) : (
          <TextSetting key={key} code name={label} {...{ lines, hint }} {...text(key)} />
        ),
      )}
      {isNotebook && <NotebookOptions options={form.notebook} set={(notebook) => edit({ notebook })} />}
      <Fields noun="input" name="Inputs" fields={form.inputs} set={(inputs) => edit({ inputs })} />
      <Fields noun="output" name="Outputs" fields={form.outputs} set={(outputs) => edit({ outputs })} />
      <DurationSetting
        name="Timeout"
        hint="For each attempt, such as 10 minutes."
        {...text("timeoutSeconds")}
      />
      <Options
        stored={stored}
        inputs={form.inputs.map((input) => input.name)}
        options={form.options}
        set={(options) => edit({ options })}
      />
      <TextSetting
        name="Other settings"
        code
        lines={1}
        value={form.others}
        set={(others) => edit({ others })}
        hint={
          <>
            As JSON, such as <code>{mode?.example ?? '{"labels": ["gpu"]}'}</code>.
          </>
        }
      />
    </DefinitionForm>
  );
}
