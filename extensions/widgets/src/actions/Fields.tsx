import type { FieldRow } from "../generated/widgets/definitions/action_form";
import { Check, Select, Setting } from "../shared/controls";
import { Button } from "../shared/parts";

const TYPES = ["string", "number", "integer", "boolean", "object", "array", "any"];

/** The declared inputs or outputs of an action. */
export function Fields({
  noun,
  name,
  fields,
  set,
}: {
  noun: string;
  name: string;
  fields: FieldRow[];
  set: (fields: FieldRow[]) => void;
}) {
  const add = () => set([...fields, { name: "", type: "string", required: true, stored: "" }]);
  return (
    <Setting name={name}>
      <div className="ax-stack">
        {fields.map((field, index) => {
          const change = (changes: Partial<FieldRow>) =>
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
