import { type ChangeEvent, useState } from "react";
import { randomId } from "../shared/format";
import { HALF_TYPED, inLocalTime } from "./answers";
import type { Field } from "./state";

interface Props {
  field: Field;
  value: string;
  fault: string | undefined;
  onChange: (value: string) => void;
}

const TIME_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone.replaceAll("_", " ");

/** A field that holds one text. `NestedField` also draws lists and groups. */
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
        <Fault text={fault} />
        {field.description && <div className="ax-muted">{field.description}</div>}
        {field.control === "datetime" && <div className="ax-muted">In your time zone, {TIME_ZONE}</div>}
      </div>
    </div>
  );
}

export function Fault({ text }: { text: string | undefined }) {
  return text ? (
    <div className="ax-fault" data-status="failed" role="alert">
      {text.replace(/^./gm, (first) => first.toUpperCase())}
    </div>
  ) : null;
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
          {!(field.initial && value) && <option value="">Choose…</option>}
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
    case "json-list":
      return <textarea {...shared} rows={3} placeholder='A JSON list, such as ["a", "b"] or [1, 2]' />;
    case "date":
    case "time":
    case "datetime":
    case "local-datetime": {
      // No change is reported while the control is half filled in.
      const read = ({ currentTarget: input }: { currentTarget: HTMLInputElement }) => {
        const typed = input.validity.badInput ? HALF_TYPED : input.value;
        if (typed !== value && (typed === "" || typed !== inLocalTime(value))) onChange(typed);
      };
      const type = field.control.endsWith("datetime") ? "datetime-local" : field.control;
      return (
        <input
          {...shared}
          type={type}
          value={inLocalTime(value)}
          onChange={read}
          onKeyUp={read}
          onBlur={read}
        />
      );
    }
    // A number gets no keypad: on iOS that has no minus sign, and in many countries no point.
    default:
      return <input {...shared} autoComplete="off" />;
  }
}
