/** Keeps what a user has typed or chosen, so that a reload or a reconnection loses none of it. */
import { createContext, type ReactNode, useContext, useState } from "react";

const Scopes = createContext<string[]>([]);

/** Values that are kept inside it are separate from those of any scope with another name. Scopes nest. */
export function Scope({ name, children }: { name: string; children: ReactNode }) {
  return <Scopes.Provider value={[...useContext(Scopes), name]}>{children}</Scopes.Provider>;
}

type Change<Value> = Value | ((current: Value) => Value);

/**
 * Like `useState`, for a value that JSON can hold. It lasts as long as this browser tab, and no other tab sees it.
 *
 * Until it is set, and after `forget` (the third result), the value follows `initial`.
 * `name` must say what the value belongs to, as in `comment on ${ref}`. Never keep a secret here.
 */
export function useKept<Value>(name: string, initial: Value) {
  const key = `axiom-nb:${JSON.stringify([...useContext(Scopes), name])}`;
  const [values] = useState(() => new Map<string, Value | undefined>());
  const [, redraw] = useState({});
  if (!values.has(key)) values.set(key, readKept<Value>(key));

  const current = () => {
    const value = values.get(key);
    return value === undefined ? initial : value;
  };
  const store = (value: Value | undefined) => {
    values.set(key, value);
    writeKept(key, value);
    redraw({});
  };
  const set = (change: Change<Value>) => store(change instanceof Function ? change(current()) : change);
  return [current(), set, () => store(undefined)] as const;
}

// Storage may be full, or forbidden to the page. A value then lasts as long as its component.

export function readKept<Value>(key: string): Value | undefined {
  try {
    const text = sessionStorage.getItem(key);
    return text === null ? undefined : JSON.parse(text);
  } catch {
    return undefined;
  }
}

export function writeKept(key: string, value: unknown) {
  try {
    // An older value must not come back if this one does not fit.
    sessionStorage.removeItem(key);
    if (value !== undefined) sessionStorage.setItem(key, JSON.stringify(value));
  } catch {}
}
