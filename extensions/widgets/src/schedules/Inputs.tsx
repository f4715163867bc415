import type { InputText, Parameter } from "../generated/services/read_models/schedules";
import { Button } from "../shared/parts";
import { ChoiceField, TextField } from "./Field";

const HINTS = { text: "", number: "A number.", boolean: "", any: "" };
/** For each time of a firing that an input can get, its name and what it looks like. */
const TIMES = {
  date: ["the firing’s date", "Text such as 2026-03-31"],
  due_at: ["the firing’s time", "Text such as 2026-03-31T09:00:00Z"],
  previous_due_at: ["the previous time", "Text such as 2026-03-30T09:00:00Z"],
};

/** The properties of a text field whose input may get a time of each firing in place of its text. */
function timed(input: InputText, change: (input: InputText) => void) {
  const aside = (
    <select
      className="ax-sc-source"
      aria-label={`What ${input.name || "it"} gets`}
      value={input.time ?? ""}
      onChange={(event) =>
        change({ ...input, time: (event.currentTarget.value || null) as InputText["time"] })
      }
    >
      <option value="">a fixed value</option>
      {Object.entries(TIMES).map(([time, [text]]) => (
        <option key={time} value={time}>
          {text}
        </option>
      ))}
    </select>
  );
  return input.time ? { aside, disabled: true, value: "", placeholder: TIMES[input.time][1] } : { aside };
}

interface Props {
  parameters: Parameter[];
  inputs: InputText[];
  /** By `input:` and the input's name. */
  faults: Map<string, string>;
  noun: string;
  change: (inputs: InputText[]) => void;
}

/** A field for each declared parameter, and a name and a value for each other input. */
export function Inputs({ parameters, inputs, faults, noun, change }: Props) {
  const isDeclared = ({ name, is_added }: InputText) => !is_added && parameters.some((p) => p.name === name);
  const replace = (old: InputText | undefined, ...input: InputText[]) =>
    change(old ? inputs.flatMap((each) => (each === old ? input : [each])) : [...inputs, ...input]);

  function declared({ name, kind, required, default: preset, description }: Parameter) {
    const input = inputs.find((each) => each.name === name && !each.is_added);
    const current = input ?? { name, text: "", is_added: false, time: null };
    const set = (edited: InputText) =>
      edited.text || edited.time ? replace(input, edited) : input && replace(input);
    const shared = {
      label: name,
      required,
      hint: description ?? HINTS[kind],
      fault: faults.get(`input:${name}`),
      value: current.text,
      set: (text: string) => set({ ...current, text }),
    };
    const unset = preset === null ? "" : `${preset} (default)`;
    const booleans = ["true", "false"].map((each): [string, string] => [each, each]);
    return kind === "boolean" ? (
      <ChoiceField key={name} {...shared} options={[["", unset], ...booleans]} />
    ) : (
      <TextField key={name} {...shared} placeholder={unset} {...(kind !== "number" && timed(current, set))} />
    );
  }

  const other = (input: InputText, index: number) => (
    <fieldset key={index} className="ax-sc-other" aria-label={`Other ${noun} ${index + 1}`}>
      <TextField
        label="Name"
        value={input.name}
        set={(name) => replace(input, { ...input, name, is_added: true })}
      />
      <TextField
        label="Value"
        placeholder="Text, a number, or a list such as [1, 2]"
        value={input.text}
        set={(text) => replace(input, { ...input, text })}
        {...timed(input, (edited) => replace(input, edited))}
      />
      <Button label={`Remove this ${noun}`} onClick={() => replace(input)}>
        ×
      </Button>
      {faults.has(`input:${input.name.trim()}`) && (
        <div className="ax-sc-fault" data-status="failed" role="alert">
          {faults.get(`input:${input.name.trim()}`)}
        </div>
      )}
    </fieldset>
  );

  return (
    <>
      {parameters.length > 0 && <div className="ax-sc-grid">{parameters.map(declared)}</div>}
      {inputs.filter((input) => !isDeclared(input)).map(other)}
      <div>
        <button
          type="button"
          className="ax-link"
          onClick={() => replace(undefined, { name: "", text: "", is_added: true, time: null })}
        >
          Add {parameters.length > 0 ? "another" : noun === "input" ? "an" : "a"} {noun}
        </button>
      </div>
    </>
  );
}
