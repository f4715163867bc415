import { type ChangeEvent, useState } from "react";
import { randomId } from "../shared/format";
import type { Field } from "./state";

interface Props {
  field: Field;
  value: string;
  fault: string | undefined;
  onChange: (value: string) => void;
}

export function FormField(props: Props) {
  const { field, fault } = props;
  // Not useId: each widget has its own copy of the library, so those ids would collide on the page.
  const [id] = useState(randomId);
  return (
    <div className="ax-field">
      <label className="ax-label" id={`${id}-label`} htmlFor={id} data-required={field.required}>
        {field.label}
      </label>
      <Control {...props} id={id} />
      <div id={`${id}-help`}>
        {fault && (
          <div className="ax-fault" data-status="failed" role="alert">
            {fault.charAt(0).toUpperCase() + fault.slice(1)}
          </div>
        )}
        {field.description && <div className="ax-muted">{field.description}</div>}
      </div>
    </div>
  );
}

function Control({ field, value, fault, onChange, id }: Props & { id: string }) {
  const described = { "aria-invalid": Boolean(fault), "aria-describedby": `${id}-help` };
  const shared = {
    ...described,
    id,
    value,
    className: "ax-input",
    "aria-required": field.required,
    "data-control": field.control,
    onChange: (event: ChangeEvent<{ value: string } & HTMLElement>) => onChange(event.currentTarget.value),
  };
  switch (field.control) {
    case "boolean":
    case "choice":
      return (
        <div className="ax-row ax-choices" role="radiogroup" aria-labelledby={`${id}-label`}>
          {field.options.map(([option, label]) => (
            <label key={option}>
              <input
                {...described}
                type="radio"
                name={id}
                checked={value === option}
                onChange={() => onChange(option)}
              />
              {label}
            </label>
          ))}
        </div>
      );
    case "select":
      return (
        <select {...shared}>
          {!field.initial && <option value="">Choose…</option>}
          {field.options.map(([option, label]) => (
            <option key={option} value={option}>
              {label}
            </option>
          ))}
        </select>
      );
    case "textarea":
      return <textarea {...shared} rows={3} />;
    case "json":
      return <textarea {...shared} rows={3} placeholder="A JSON object or list" />;
    // No keypad for numbers: on iOS it has no minus sign, and in many countries no point.
    case "number":
    case "text":
      return <input {...shared} autoComplete="off" />;
  }
}
