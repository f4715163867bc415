/**
 * A workflow's unpublished text. Each browser tab has its own, which survives a reload.
 *
 * A tab's storage ends with the tab, so a copy also goes to the browser's storage. Other tabs offer that copy.
 */
import { useEffect, useRef, useState } from "react";
import { randomId } from "../shared/format";
import { useKept } from "../shared/kept";

export interface Draft {
  text: string;
  /** The revision that it was made from. */
  base: number | null;
}

/** Drafts that an earlier version stored have no `edited_at`. */
type Stored = Draft & { id: string; edited_at?: string };

export function useDraft(home: string, workflow: string | undefined) {
  const prefix = `axiom-nb:draft:${JSON.stringify([home, workflow])}`;
  const [kept, keep, forget] = useKept<Stored | null>(prefix, null);
  const [id] = useState(() => kept?.id ?? randomId());
  const [draft, setDraft] = useState<Draft | null>(kept);

  // Publishing under a new id changes the key, so each copy is removed by the code that stored it.
  const removeCopies = useRef<(() => void) | null>(null);
  // biome-ignore lint/correctness/useExhaustiveDependencies: `keep` and `forget` depend only on the prefix
  useEffect(() => {
    removeCopies.current?.();
    removeCopies.current = null;
    if (!draft) return;
    const stored = { edited_at: new Date().toISOString(), ...draft, id };
    keep(stored);
    ifAllowed(() => localStorage.setItem(prefix + id, JSON.stringify(stored)));
    removeCopies.current = () => {
      forget();
      ifAllowed(() => localStorage.removeItem(prefix + id));
    };
  }, [prefix, draft]);

  const [, redraw] = useState({});
  const found = draft ? undefined : newestCopy(prefix, prefix + id);
  const dropOther = () => {
    if (found) ifAllowed(() => localStorage.removeItem(found.key));
    redraw({});
  };
  return { draft, setDraft, other: found?.draft, dropOther };
}

function newestCopy(prefix: string, ownKey: string) {
  return ifAllowed(() =>
    Object.keys(localStorage)
      .filter((key) => key.startsWith(prefix) && key !== ownKey)
      .map((key) => ({ key, draft: JSON.parse(localStorage.getItem(key) ?? "") as Stored }))
      .sort((a, b) => (a.draft.edited_at ?? "").localeCompare(b.draft.edited_at ?? ""))
      .at(-1),
  );
}

/** Storage may be full, or forbidden to the page. */
function ifAllowed<Result>(access: () => Result) {
  try {
    return access();
  } catch {
    return undefined;
  }
}
