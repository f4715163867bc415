import { type ReactNode, useRef } from "react";
import { Button } from "../shared/parts";
import { initialOf, isNested, itemName, itemOf, itemsOf, partOf, splitFault, type Typed } from "./answers";
import { Fault, FormField } from "./FormField";
import type { Field } from "./state";

interface Props {
  field: Field;
  value: Typed;
  fault: string | undefined;
  onChange: (value: Typed) => void;
}

/** The fields of a form or of a group. */
export function Fields(props: {
  fields: Field[];
  value: Typed;
  faultOf: (name: string) => string | undefined;
  onChange: (value: Typed) => void;
}) {
  return (
    <div className="ax-fields">
      {props.fields.map((field) => (
        <NestedField
          key={field.name}
          field={field}
          value={partOf(props.value, field)}
          fault={props.faultOf(field.name)}
          onChange={(part) => props.onChange({ ...Object(props.value), [field.name]: part })}
        />
      ))}
    </div>
  );
}

function NestedField(props: Props) {
  if (!isNested(props.field)) return <FormField {...props} value={props.value as string} />;
  const Control = { list: List, choices: Choices }[props.field.control as string] ?? Group;
  return <Control {...props} />;
}

function Group({ field, value, fault, onChange }: Props) {
  const faults = splitFault(
    fault,
    field.fields.map(({ name }) => name),
  );
  const isGiven = value !== "";
  return (
    <Box field={field} fault={faults.own}>
      {isGiven && <Fields fields={field.fields} value={value} faultOf={faults.of} onChange={onChange} />}
      {!field.required && (field.nullable || !field.initial) && (
        <Button onClick={() => onChange(isGiven ? "" : {})}>
          {isGiven ? "Leave out" : "Fill in"} <span className="ax-unseen">{field.label}</span>
        </Button>
      )}
    </Box>
  );
}

function List({ field, value, fault, onChange }: Props) {
  const [item, items] = [itemOf(field), itemsOf(value)];
  const faults = splitFault(
    fault,
    items.map((_, index) => itemName(index)),
  );
  const list = useRef<HTMLDivElement>(null);
  const change = (to: Typed[], focused: string) => {
    onChange(to);
    // The keyboard goes on in the new item, or at the Add button once an item has gone.
    setTimeout(() => list.current?.parentElement?.querySelector<HTMLElement>(focused)?.focus());
  };
  const add = () =>
    change([...items, initialOf(item)], ":scope > div > :last-child :is(input, select, textarea)");
  return (
    <Box field={field} fault={faults.own}>
      <div className="ax-fields" ref={list}>
        {items.map((each, index) => {
          const label = `${item.label || field.label} ${index + 1}`;
          return (
            // The count is in the key, so that after a removal a second tap cannot remove the next item.
            // biome-ignore lint/suspicious/noArrayIndexKey: an item has only its position
            <div key={`${index} of ${items.length}`} className="ax-item">
              <NestedField
                field={{ ...item, label }}
                value={each}
                fault={faults.of(itemName(index))}
                onChange={(changed) => onChange(items.map((old, at) => (at === index ? changed : old)))}
              />
              <span className="ax-appearing">
                <Button
                  label={`Remove ${label}`}
                  onClick={() =>
                    change(
                      items.filter((_, at) => at !== index),
                      ":scope > button",
                    )
                  }
                >
                  ×
                </Button>
              </span>
            </div>
          );
        })}
      </div>
      <Button onClick={add}>
        Add <span className="ax-unseen">to {field.label}</span>
      </Button>
    </Box>
  );
}

function Choices({ field, value, fault, onChange }: Props) {
  const chosen = itemsOf(value);
  const toggle = (option: string) =>
    onChange(chosen.includes(option) ? chosen.filter((each) => each !== option) : [...chosen, option]);
  return (
    <Box field={field} fault={fault}>
      <div className="ax-row ax-choices">
        {itemOf(field).options.map(([option, label]) => (
          <label key={option}>
            <input type="checkbox" checked={chosen.includes(option)} onChange={() => toggle(option)} />
            {label}
          </label>
        ))}
      </div>
    </Box>
  );
}

function Box({ field, fault, children }: { field: Field; fault: string | undefined; children: ReactNode }) {
  return (
    <fieldset className="ax-group" data-control={field.control} data-invalid={Boolean(fault)} tabIndex={-1}>
      <legend className="ax-label">{field.label}</legend>
      {field.description && <div className="ax-muted">{field.description}</div>}
      {children}
      <Fault text={fault} />
    </fieldset>
  );
}
