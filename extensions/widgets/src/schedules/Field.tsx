import { type ReactNode, useState } from "react";
import { randomId } from "../shared/format";

interface Described {
  id: string;
  className: string;
  "aria-invalid": boolean;
  "aria-describedby": string;
}

interface Props {
  label: string;
  hint?: ReactNode;
  fault?: string;
  required?: boolean;
  /** A small control at the end of the label's line. */
  aside?: ReactNode;
}

/** A control under its label, with its fault and its hint below it. */
export function Field(props: Props & { children: (control: Described) => ReactNode }) {
  const [id] = useState(randomId);
  const { fault, hint } = props;
  return (
    <div className="ax-sc-field">
      <div className="ax-row">
        <label htmlFor={id}>{props.label}</label>
        {props.required && <span className="ax-muted">required</span>}
        {props.aside}
      </div>
      {props.children({
        id,
        className: "ax-input",
        "aria-invalid": Boolean(fault),
        "aria-describedby": `${id}-help`,
      })}
      <div id={`${id}-help`}>
        {fault && (
          <div className="ax-sc-fault" data-status="failed" role="alert">
            {fault}
          </div>
        )}
        {hint && <div className="ax-muted">{hint}</div>}
      </div>
    </div>
  );
}

interface Bound {
  value: string;
  set: (value: string) => void;
}

interface TextOptions {
  placeholder?: string;
  code?: boolean;
  list?: string;
  isSecret?: boolean;
  disabled?: boolean;
}

export function TextField(props: Props & Bound & TextOptions) {
  // A single line would drop the line breaks of a value that has them.
  const Input = props.value.includes("\n") ? "textarea" : "input";
  return (
    <Field {...props}>
      {(control) => (
        <Input
          {...control}
          type={props.isSecret ? "password" : undefined}
          // Otherwise the browser may fill in the password of Jupyter itself.
          autoComplete={props.isSecret ? "new-password" : "off"}
          spellCheck={false}
          data-code={props.code}
          disabled={props.disabled}
          list={props.list}
          placeholder={props.placeholder}
          value={props.value}
          onChange={(event: { currentTarget: { value: string } }) => props.set(event.currentTarget.value)}
        />
      )}
    </Field>
  );
}

export function ChoiceField(props: Props & Bound & { options: [value: string, text: string][] }) {
  const options = new Map(props.options);
  if (!options.has(props.value)) options.set(props.value, props.value);
  return (
    <Field {...props}>
      {(control) => (
        <select {...control} value={props.value} onChange={(event) => props.set(event.currentTarget.value)}>
          {[...options].map(([value, text]) => (
            <option key={value} value={value}>
              {text}
            </option>
          ))}
        </select>
      )}
    </Field>
  );
}

export function Section({ title, children }: { title: string; children: ReactNode }) {
  return (
    <fieldset className="ax-sc-section">
      <legend>{title}</legend>
      {children}
    </fieldset>
  );
}
