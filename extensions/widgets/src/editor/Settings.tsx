/** Draws a form from the descriptions of settings in axiom_nb/graph/node_types. */

import type { Setting } from "../generated/graph/node_types/description";
import type { OfferedCallee } from "../generated/services/editing/guide";
import { Check } from "../shared/controls";
import { Button } from "../shared/parts";
import { CODECS, Fold, Input, Labelled, LabelledInput, Select, uniqueName } from "./inputs";
import { asList, asObject, asText, at, isObject, put, unused } from "./json";

/** What the home and the graph have, for the form to offer. */
export interface Known {
  names: Partial<Record<NonNullable<Setting["suggests"]>, string[]>>;
  /** The action or workflow that the selected node runs. */
  callee?: OfferedCallee;
}

/** `topic` names what is being typed in, so that typing there is one step to undo. */
export type Change = (value: unknown, topic?: string) => void;

interface Props {
  value: unknown;
  onChange: Change;
  known: Known;
}

export function Settings({ settings, value, onChange, known }: Props & { settings: Setting[] }) {
  const control = (setting: Setting) => (
    <Control
      key={setting.key}
      setting={setting}
      known={known}
      value={at(value, [setting.key])}
      onChange={inside(value, setting.key, onChange)}
    />
  );
  const advanced = settings.filter((setting) => setting.is_advanced);
  const set = advanced.filter(({ key }) => at(value, [key]) != null);
  return (
    <>
      {settings.filter((setting) => !setting.is_advanced).map(control)}
      {advanced.length > 0 && (
        <Fold title="More" note={set.map(({ label }) => label.toLowerCase()).join(", ")}>
          {advanced.map(control)}
        </Fold>
      )}
    </>
  );
}

export const inside =
  (whole: unknown, key: string | number, onChange: Change): Change =>
  (part, topic) =>
    onChange(put(whole, [key], part), topic === undefined ? undefined : `${key}/${topic}`);

function Control({ setting, ...props }: Props & { setting: Setting }) {
  const { value, onChange, known } = props;
  const { label, hint } = setting;
  const input = { label, hint, value, onChange: (typed: unknown) => onChange(typed, "") };
  switch (setting.control) {
    case "text":
    case "duration": {
      const choices = setting.choices.map((choice) => choice.value);
      const suggestions = setting.suggests ? known.names[setting.suggests] : choices;
      return (
        <LabelledInput
          {...input}
          codec={CODECS[setting.control]}
          suggestions={suggestions?.length ? suggestions : undefined}
        />
      );
    }
    case "number":
    case "word":
    case "names":
      return <LabelledInput {...input} codec={CODECS[setting.control]} />;
    case "paragraph":
      return <LabelledInput {...input} rows={3} />;
    case "expression":
      return <LabelledInput {...input} code />;
    case "json":
      return <LabelledInput {...input} code codec={CODECS.json} />;
    case "select": {
      // The hint is the choice that applies when the setting is left out, or else words for leaving it out.
      const options = setting.choices.map((choice) => [choice.value, choice.label] as const);
      const hasDefault = options.some(([option]) => option === hint);
      return (
        <Labelled label={label}>
          <Select
            label={label}
            value={asText(value) || (hasDefault ? hint : "")}
            options={hasDefault ? options : [["", hint], ...options]}
            onChange={(option) => onChange(option || undefined)}
          />
        </Labelled>
      );
    }
    case "flag":
      return (
        <Check
          on={Boolean(value ?? setting.is_on_by_default)}
          set={(on) => onChange(on === setting.is_on_by_default ? undefined : on)}
        >
          {label}
        </Check>
      );
    case "group": {
      // A gate, for one, may be given as just the text of its reason.
      if (value != null && !isObject(value)) return <LabelledInput {...input} code codec={CODECS.json} />;
      // An empty `retry` or `gate` does not mean the same as none.
      const unlessEmpty: Change = (group, topic) =>
        onChange(Object.keys(asObject(group)).length ? group : undefined, topic);
      return (
        <Fold title={label} open={value != null}>
          <Settings {...props} settings={setting.parts} onChange={unlessEmpty} />
        </Fold>
      );
    }
    case "list":
      return <List {...props} setting={setting} />;
    case "expressions":
      return <Expressions {...props} setting={setting} />;
    case "map":
      return <InputMap {...props} setting={setting} />;
  }
}

function List({ setting, value, onChange, known }: Props & { setting: Setting }) {
  const [noun, named] = [setting.noun, setting.parts[0]?.key ?? "name"];
  const items = asList(value);
  const taken = items.map((item) => at(item, [named]));
  return (
    <Collection
      label={setting.label}
      noun={noun}
      add={() => onChange([...items, { [named]: unused(noun, taken, "") }])}
    >
      {items.map((item, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: names change as they are typed
        <fieldset key={index} className="ax-ed-form ax-ed-card" aria-label={`${noun} ${index + 1}`}>
          <Settings
            settings={setting.parts}
            value={item}
            known={known}
            onChange={inside(value, index, onChange)}
          />
          <div className="ax-row ax-ed-corner">
            {index > 0 && (
              <Button
                label={`Move ${noun} up`}
                onClick={() => onChange(items.toSpliced(index - 1, 2, item, items[index - 1]))}
              >
                ↑
              </Button>
            )}
            <Remove noun={noun} onClick={() => onChange(items.toSpliced(index, 1))} />
          </div>
        </fieldset>
      ))}
    </Collection>
  );
}

function Expressions({ setting, value, onChange }: Props & { setting: Setting }) {
  const items = asList(value);
  return (
    <Collection label={setting.label} noun="condition" add={() => onChange([...items, "true"])}>
      {items.map((item, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: its text changes as it is typed
        <div key={index} className="ax-row">
          <Input
            label="Condition"
            hint={setting.hint}
            code
            codec={CODECS.kept}
            value={item}
            onChange={(text) => inside(value, index, onChange)(text, "")}
          />
          <Remove noun="condition" onClick={() => onChange(items.toSpliced(index, 1))} />
        </div>
      ))}
    </Collection>
  );
}

/** Text is an expression. Any other value is a literal, which is shown as JSON and kept until it is edited. */
function InputMap({ setting, value, onChange, known }: Props & { setting: Setting }) {
  const entries = Object.entries(asObject(value));
  const keys = entries.map(([key]) => key);
  const spelling = (name: string) => (known.callee?.has_exact_names ? name : letters(name));
  // Each declared input has a row, whether or not the map has a value for it.
  const declared = (known.callee?.inputs ?? []).map((input) => {
    const alike = keys.find((key) => spelling(key) === spelling(input.name));
    return { ...input, key: keys.includes(input.name) ? input.name : (alike ?? input.name) };
  });
  const isDeclared = (name: string) => declared.some(({ key }) => spelling(key) === spelling(name));
  return (
    <Collection
      label={setting.label}
      noun="value"
      add={() =>
        onChange(put(value, [unused("value", [...keys, ...declared.map(({ key }) => key)], "")], ""))
      }
    >
      {declared.map(({ name, key, note }) => (
        <div key={name} className="ax-ed-field">
          <span className="ax-clip" title={note}>
            <code>{key}</code> <span className="ax-muted">{note}</span>
          </span>
          <Input
            label={`Expression for ${key}`}
            hint={`context.${name}`}
            code
            value={at(value, [key])}
            onChange={(text) => inside(value, key, onChange)(text, "")}
          />
        </div>
      ))}
      {entries.map(
        ([key, item], index) =>
          !declared.some((input) => input.key === key) && (
            // biome-ignore lint/suspicious/noArrayIndexKey: names change as they are typed
            <div key={index} className="ax-ed-entry">
              <Input
                label="Name"
                codec={uniqueName((name) => keys.toSpliced(index, 1).includes(name) || isDeclared(name))}
                value={key}
                onChange={(name) =>
                  onChange(Object.fromEntries(entries.with(index, [asText(name), item])), `${index}`)
                }
              />
              <Input
                label={`Expression for ${key}`}
                hint="context.amount"
                code
                codec={CODECS.kept}
                value={item}
                onChange={(text) => inside(value, key, onChange)(text, "")}
              />
              <Remove noun="value" onClick={() => onChange(put(value, [key], undefined))} />
            </div>
          ),
      )}
    </Collection>
  );
}

/** The engine gives the value "CVE ID" to the input `cve_id`. */
const letters = (name: string) => name.replace(/[^\p{L}\p{N}]/gu, "").toLowerCase();

function Collection(props: { label: string; noun: string; add: () => void; children: React.ReactNode }) {
  return (
    <fieldset className="ax-ed-form" aria-label={props.label}>
      <div className="ax-row">
        <span className="ax-grow ax-muted">{props.label}</span>
        <button type="button" className="ax-link" onClick={props.add}>
          Add {props.noun}
        </button>
      </div>
      {props.children}
    </fieldset>
  );
}

const Remove = ({ noun, onClick }: { noun: string; onClick: () => void }) => (
  <Button label={`Remove ${noun}`} onClick={onClick}>
    ×
  </Button>
);
