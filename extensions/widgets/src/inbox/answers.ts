/** What is typed into a task's form, and the answer that it becomes. The engine converts and checks the answer. */
import type { Field } from "./state";

/** Text for a single control, items for a list, and fields for a group. A group that is left out is "". */
export type Typed = string | Typed[] | { [name: string]: Typed };

/** Stands for a date or a time that is half typed, which a browser reports as empty. */
export const HALF_TYPED = "half typed";

export const isNested = ({ control }: Field) => ["list", "choices", "group"].includes(control);

export const isTemporal = ({ control }: Field) => /date|time/.test(control);

export const itemOf = (list: Field) => list.fields[0] as Field;

export const itemsOf = (typed: Typed) => (Array.isArray(typed) ? typed : []);

export function initialOf(field: Field): Typed {
  if (field.initial) return isNested(field) ? JSON.parse(field.initial) : field.initial;
  return field.control === "group" && field.required ? {} : "";
}

/** What one field of a form or a group holds. */
export const partOf = (typed: Typed, field: Field): Typed =>
  Object.hasOwn(Object(typed), field.name) ? Object(typed)[field.name] : initialOf(field);

/** A list or a group goes as JSON text, in which a long number keeps all its digits. */
export function answersOf(form: Field[], typed: Typed) {
  const answers = form.flatMap((field) => {
    const part = partOf(typed, field);
    const text = isNested(field) ? jsonOf(field, part) : textOf(field, part as string);
    // A field that is left blank is no answer, unless it was cleared of its default.
    return text || field.initial ? [[field.name, text ?? ""]] : [];
  });
  return Object.fromEntries(answers);
}

/** Undefined for a field that is left out. */
function jsonOf(field: Field, typed: Typed): string | undefined {
  if (field.control === "list" || field.control === "choices") {
    const items = itemsOf(typed).map((item) => jsonOf(itemOf(field), item) ?? "null");
    return items.length > 0 || field.required || typed !== "" ? `[${items}]` : undefined;
  }
  if (typed === "") return field.nullable ? "null" : field.is_text && field.initial ? '""' : undefined;
  if (field.control === "group") {
    const pairs = field.fields.flatMap((inner) => {
      const json = jsonOf(inner, partOf(typed, inner));
      return json === undefined ? [] : `${JSON.stringify(inner.name)}:${json}`;
    });
    return `{${pairs}}`;
  }
  const text = textOf(field, typed as string);
  return !field.is_text && isJson(text) ? text : JSON.stringify(text);
}

function isJson(text: string) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** A date and time is typed in the browser's time zone, and is sent with that zone's offset. */
function textOf({ control }: Field, typed: string) {
  if (control !== "datetime" || !typed || hasZone(typed)) return typed;
  const minutes = -new Date(typed).getTimezoneOffset();
  const offset = new Date(Math.abs(minutes) * 60_000).toISOString().slice(11, 16);
  return `${typed}${minutes < 0 ? "-" : "+"}${offset}`;
}

const hasZone = (time: string) => /T.*(Z|[-+]\d\d:\d\d)$/.test(time);

/** What a date or time control shows for a default, which may be in another time zone. */
export function inLocalTime(typed: string) {
  if (!hasZone(typed)) return typed === HALF_TYPED ? "" : typed;
  const time = new Date(typed);
  return new Date(+time - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 19).replace(/:00$/, "");
}

/** The faults that the engine would not see in the answer, written as it writes its own. */
export function faultsOf(form: Field[], typed: Typed): Record<string, string> {
  const faults = form.map((field) => [field.name, faultsIn(field, partOf(typed, field)).join("\n")]);
  return Object.fromEntries(faults.filter(([, lines]) => lines));
}

function faultsIn(field: Field, typed: Typed): string[] {
  const under = (name: string, lines: string[]) => lines.map((line) => `${name}: ${line}`);
  if (field.control === "list") {
    return itemsOf(typed).flatMap((item, index) =>
      under(itemName(index), item === "" ? ["fill this in or remove it"] : faultsIn(itemOf(field), item)),
    );
  }
  if (field.control === "group" && typed !== "") {
    return field.fields.flatMap((inner) => under(inner.name, faultsIn(inner, partOf(typed, inner))));
  }
  return isTemporal(field) && typed === HALF_TYPED ? ["is incomplete, or does not exist"] : [];
}

export const itemName = (index: number) => `item ${index + 1}`;

/** Hands each line of a fault to the part that it names. See `by_field` in axiom_nb/model/people/schemas.py. */
export function splitFault(fault: string | undefined, names: string[]) {
  const lines = fault?.split("\n") ?? [];
  const isFor = (name: string, line: string) => line.startsWith(`${name}: `);
  return {
    own: lines.filter((line) => !names.some((name) => isFor(name, line))).join("\n"),
    of: (name: string) =>
      lines.flatMap((line) => (isFor(name, line) ? line.slice(name.length + 2) : [])).join("\n"),
  };
}
