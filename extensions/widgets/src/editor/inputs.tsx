/** Controls whose text stands for a value. */
import { type ChangeEvent, type ReactNode, useRef, useState } from "react";
import { Setting } from "../shared/controls";
import { randomId } from "../shared/format";
import { fromWords, inWords } from "./durations";
import { asText, parse } from "./json";
import "./inputs.css";

/** `read` throws an Error for text that means nothing; the document then keeps its last good value. */
export interface Codec {
  show: (value: unknown) => string;
  read: (text: string) => unknown;
  /** Whether text that is refused puts back the value from before the typing began. */
  isAllOrNothing?: boolean;
}

const orAbsent = (read: Codec["read"]) => (text: string) => (text.trim() ? read(text) : undefined);

/** Other text is kept for validation to refuse, so that an older number is never saved in its place. */
const readNumber = (text: string) => (Number.isFinite(Number(text)) ? Number(text) : text);

export const CODECS = {
  text: { show: asText, read: (text) => text || undefined },
  // For a value that must not be removed while it is empty, such as an element of a list.
  kept: { show: asText, read: (text) => text },
  number: { show: asText, read: orAbsent(readNumber) },
  word: { show: asText, read: orAbsent((text) => (/^[1-9]\d{0,8}$/.test(text) ? Number(text) : text)) },
  duration: { show: inWords, read: orAbsent(fromWords) },
  json: { show: (value) => JSON.stringify(value) ?? "", read: orAbsent(parse) },
  names: {
    show: (value) => (Array.isArray(value) ? value.map(asText).join(", ") : asText(value)),
    read: orAbsent((text) => text.split(/,(?![^{]*\})/).flatMap((name) => name.trim() || [])),
  },
} satisfies Record<string, Codec>;

/** For a name that other things refer to. It cannot be blank, and `isTaken` must be false for it. */
export const uniqueName = (isTaken: (name: string) => boolean): Codec => ({
  isAllOrNothing: true,
  show: asText,
  read(text) {
    if (!text.trim()) throw new Error("This cannot be blank.");
    if (isTaken(text)) throw new Error(`“${text}” is taken.`);
    return text;
  },
});

/** What was typed, and the value that the document held afterwards. */
export type Typed = { text: string; held: string; fault?: string } | null;

interface Props {
  label: string;
  value: unknown;
  onChange: (value: unknown) => void;
  codec?: Codec;
  hint?: string;
  code?: boolean;
  rows?: number;
  suggestions?: string[];
  /** Where to keep what was typed, if it must last longer than the control. */
  typing?: readonly [Typed, (typed: Typed) => void, ...unknown[]];
}

export function Input(props: Props) {
  const { label, value, onChange, hint, code, rows, suggestions } = props;
  const codec: Codec = props.codec ?? CODECS.text;
  const [list] = useState(randomId);
  // What was typed stays on show while the document holds what came of it, as "1." does for 1.
  const ownTyping = useState<Typed>(null);
  const [typed, setTyped] = props.typing ?? ownTyping;
  const before = useRef(value);
  const held = codec.show(value);
  // A single line would drop its line breaks.
  const [lines] = useState(rows ?? (held.includes("\n") ? 3 : 0));
  const current = typed?.held === held ? typed : null;

  function type({ currentTarget: { value: text } }: ChangeEvent<{ value: string } & HTMLElement>) {
    let read: unknown;
    try {
      read = codec.read(text);
    } catch (error) {
      const fault = (error as Error).message;
      if (!codec.isAllOrNothing) return setTyped({ text, held, fault });
      const old = codec.show(before.current);
      setTyped({ text, held: old, fault: `${fault} It stays “${old}”.` });
      return onChange(before.current);
    }
    setTyped({ text, held: codec.show(read) });
    onChange(read);
  }

  const shared = {
    className: "ax-input",
    "data-code": code,
    "aria-label": label,
    "aria-invalid": Boolean(current?.fault),
    placeholder: hint,
    spellCheck: false,
    value: current?.text ?? held,
    onChange: type,
    onFocus() {
      before.current = value;
    },
  };
  return (
    <div className="ax-grow">
      {lines ? (
        <textarea {...shared} rows={lines} />
      ) : (
        <input {...shared} list={suggestions && list} autoComplete="off" />
      )}
      {suggestions && (
        <datalist id={list}>
          {suggestions.map((name) => (
            <option key={name} value={name} />
          ))}
        </datalist>
      )}
      {current?.fault && (
        <div className="ax-ed-fault" role="alert">
          {current.fault}
        </div>
      )}
    </div>
  );
}

export function Select(props: {
  label: string;
  value: string;
  options: (readonly [value: string, text: string])[];
  onChange: (value: string) => void;
}) {
  const { value, options } = props;
  const all = options.some(([known]) => known === value) ? options : [[value, value], ...options];
  return (
    <select
      className="ax-input"
      aria-label={props.label}
      value={value}
      onChange={(event) => props.onChange(event.currentTarget.value)}
    >
      {[...new Map(all as [string, string][])].map(([option, text]) => (
        <option key={option} value={option}>
          {text}
        </option>
      ))}
    </select>
  );
}

export function Labelled({ label, children }: { label: string; children: ReactNode }) {
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: the control is its child
    <label className="ax-ed-field">
      <span className="ax-muted">{label}</span>
      {children}
    </label>
  );
}

export const LabelledInput = (props: Props) => (
  <Labelled label={props.label}>
    <Input {...props} />
  </Labelled>
);

/** A row of a page's form. `set` is given ISO 8601 text, or else the text as it was typed. */
export function DurationSetting(props: {
  name: string;
  hint: string;
  value: string;
  set: (value: string) => void;
}) {
  const { name, hint, value, set } = props;
  return (
    <Setting name={name} hint={hint}>
      <Input label={name} codec={CODECS.duration} value={value} onChange={(typed) => set(asText(typed))} />
    </Setting>
  );
}

/** A section whose content is drawn only while it is open. */
export function Fold(props: { title: string; note?: string; open?: boolean; children: ReactNode }) {
  const [open, setOpen] = useState(props.open ?? false);
  return (
    <details className="ax-ed-fold" open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        {props.title} {props.note && <span className="ax-muted">{props.note}</span>}
      </summary>
      {open && (
        <fieldset className="ax-ed-form" aria-label={props.title}>
          {props.children}
        </fieldset>
      )}
    </details>
  );
}
