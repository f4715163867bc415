/** Forms for the tables in nodeTypes.ts. */

import { Check } from "../shared/controls";
import { Button } from "../shared/parts";
import { CODECS, Fold, Input, Labelled, LabelledInput, Select, uniqueName } from "./inputs";
import { asList, asObject, asText, at, isObject, put, unused } from "./json";
import type { Setting } from "./nodeTypes";

export interface Names {
  actions: string[];
  splits: string[];
}

/** `topic` names what is being typed in, so that typing there is one step to undo. */
export type Change = (value: unknown, topic?: string) => void;

interface Props {
  value: unknown;
  onChange: Change;
  names: Names;
}

export function Settings({ settings, value, onChange, names }: Props & { settings: Setting[] }) {
  const control = (setting: Setting) => (
    <Control
      key={setting.key}
      setting={setting}
      names={names}
      value={at(value, [setting.key])}
      onChange={inside(value, setting.key, onChange)}
    />
  );
  const advanced = settings.filter((setting) => setting.advanced);
  const set = advanced.filter(({ key }) => at(value, [key]) != null);
  return (
    <>
      {settings.filter((setting) => !setting.advanced).map(control)}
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
  const { value, onChange, names } = props;
  const { label, hint } = setting;
  const input = { label, hint, value, onChange: (typed: unknown) => onChange(typed, "") };
  switch (setting.kind) {
    case "text":
    case "number":
    case "word":
    case "names":
      return <LabelledInput {...input} codec={CODECS[setting.kind]} />;
    case "paragraph":
      return <LabelledInput {...input} rows={3} />;
    case "expression":
      return <LabelledInput {...input} code />;
    case "json":
      return <LabelledInput {...input} code codec={CODECS.json} />;
    case "choice":
      return (
        <LabelledInput
          {...input}
          suggestions={Array.isArray(setting.options) ? setting.options : names[setting.options]}
        />
      );
    case "select": {
      const usual = setting.options.includes(hint ?? "") ? `Default (${hint})` : (hint ?? "");
      const options = [["", usual] as const, ...setting.options.map((option) => [option, option] as const)];
      return (
        <Labelled label={label}>
          <Select
            label={label}
            value={asText(value)}
            options={options}
            onChange={(option) => onChange(option || undefined)}
          />
        </Labelled>
      );
    }
    case "flag":
      return (
        <Check
          on={Boolean(value ?? setting.usual)}
          set={(on) => onChange(on === setting.usual ? undefined : on)}
        >
          {label}
        </Check>
      );
    case "group": {
      // Such as a gate that is only its reason.
      if (value != null && !isObject(value)) return <LabelledInput {...input} code codec={CODECS.json} />;
      // An empty `retry` or `gate` does not mean the same as none.
      const unlessEmpty: Change = (group, topic) =>
        onChange(Object.keys(asObject(group)).length ? group : undefined, topic);
      return (
        <Fold title={label} open={value != null}>
          <Settings {...props} settings={setting.settings} onChange={unlessEmpty} />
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

function List({ setting, value, onChange, names }: Props & { setting: Setting & { kind: "list" } }) {
  const { noun, named } = setting;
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
            settings={setting.settings}
            value={item}
            names={names}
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
function InputMap({ setting, value, onChange }: Props & { setting: Setting }) {
  const entries = Object.entries(asObject(value));
  const keys = entries.map(([key]) => key);
  return (
    <Collection
      label={setting.label}
      noun="value"
      add={() => onChange(put(value, [unused("value", keys, "")], ""))}
    >
      {entries.map(([key, item], index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: names change as they are typed
        <div key={index} className="ax-ed-entry">
          <Input
            label="Name"
            codec={uniqueName(keys.toSpliced(index, 1))}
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
      ))}
    </Collection>
  );
}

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
