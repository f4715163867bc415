import { type ReactNode, useEffect, useRef, useState } from "react";
import { Button } from "./parts";
import "./controls.css";

const PAUSE_MS = 200;

/** Calls back once `value` has stopped changing. */
export function useSettled<Value>(value: Value, settled: (value: Value) => void) {
  const newest = useRef(settled);
  newest.current = settled;
  useEffect(() => {
    const timer = setTimeout(() => newest.current(value), PAUSE_MS);
    return () => clearTimeout(timer);
  }, [value]);
}

export function Search(props: { label: string; value: string; search: (text: string) => void }) {
  // Null until something is typed. From then on the box leads, so that no late snapshot undoes a key.
  const [typed, setTyped] = useState<string | null>(null);
  useSettled(typed, (text) => text !== null && props.search(text));
  return (
    <input
      type="search"
      className="ax-input ax-search"
      aria-label={props.label}
      placeholder={props.label}
      value={typed ?? props.value}
      onChange={(event) => setTyped(event.currentTarget.value)}
    />
  );
}

export function Select(props: {
  label: string;
  /** What the choice "" is called. Without it there is no such choice. */
  none?: string;
  value: string;
  options: string[];
  choose: (value: string) => void;
}) {
  const options = new Set([...props.options, props.value].filter(Boolean));
  return (
    <select
      className="ax-input ax-select"
      aria-label={props.label}
      value={props.value}
      onChange={(event) => props.choose(event.currentTarget.value)}
    >
      {props.none && <option value="">{props.none}</option>}
      {[...options].map((option) => (
        <option key={option} value={option}>
          {option}
        </option>
      ))}
    </select>
  );
}

export function Toggle(props: { on: boolean; status?: string; toggle: () => void; children: ReactNode }) {
  return (
    <button
      type="button"
      className="ax-toggle"
      data-status={props.status ?? "active"}
      aria-pressed={props.on}
      onClick={props.toggle}
    >
      {props.children}
    </button>
  );
}

/** One of a list of choices, which a click takes out. */
export function Chip({ text, remove }: { text: string; remove: () => void }) {
  return (
    <button
      type="button"
      className="ax-toggle"
      data-status="active"
      data-chosen
      aria-label={`Remove ${text}`}
      onClick={remove}
    >
      <span className="ax-clip">{text}</span>×
    </button>
  );
}

export function Check(props: { on: boolean; set: (on: boolean) => void; children: ReactNode }) {
  return (
    <label className="ax-row ax-check">
      <input
        type="checkbox"
        checked={props.on}
        onChange={(event) => props.set(event.currentTarget.checked)}
      />
      {props.children}
    </label>
  );
}

/** A labelled row of a form. */
export function Setting({ name, hint, children }: { name: string; hint?: ReactNode; children: ReactNode }) {
  return (
    <div className="ax-setting">
      <span className="ax-setting-name">{name}</span>
      <div>
        {children}
        {hint && <div className="ax-muted">{hint}</div>}
      </div>
    </div>
  );
}

export function TextSetting(props: {
  name: string;
  hint?: ReactNode;
  value: string;
  set: (value: string) => void;
  /** The least lines of a text area. Without it, there is a single line. */
  lines?: number;
  code?: boolean;
}) {
  const { name, value, lines } = props;
  const shared = {
    className: "ax-input",
    "aria-label": name,
    "data-code": props.code,
    spellCheck: !props.code,
    value,
    onChange: (event: { currentTarget: { value: string } }) => props.set(event.currentTarget.value),
  };
  return (
    <Setting name={name} hint={props.hint}>
      {lines ? (
        <textarea {...shared} rows={Math.min(Math.max(value.split("\n").length, lines), 16)} />
      ) : (
        <input {...shared} />
      )}
    </Setting>
  );
}

/** A button for what cannot be undone, which asks again. */
export function Confirmed(props: {
  label: string;
  confirm: string;
  busy: boolean;
  act: () => Promise<unknown>;
}) {
  const [asking, setAsking] = useState(false);
  return (
    <>
      {asking && (
        <span className="ax-row ax-appearing">
          <Button
            tone="danger"
            disabled={props.busy}
            onClick={() => props.act().then(() => setAsking(false))}
          >
            {props.confirm}
          </Button>
        </span>
      )}
      <Button onClick={() => setAsking(!asking)}>{asking ? "Keep it" : props.label}</Button>
    </>
  );
}
