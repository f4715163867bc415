import { useEffect, useRef, useState } from "react";

/** Unpublished text, and the revision that it was made from. */
export type Draft = { text: string; base: number | null } | null;

/** The browser keeps a draft, so that leaving the page loses nothing. */
export function useDraft(home: string, workflow: string | undefined) {
  const key = `axiom-nb:draft:${JSON.stringify([home, workflow])}`;
  const [draft, setDraft] = useState<Draft>(() =>
    ifAble(() => JSON.parse(localStorage.getItem(key) ?? "null")),
  );
  const storedUnder = useRef(draft && key);
  useEffect(() => {
    ifAble(() => {
      if (storedUnder.current) localStorage.removeItem(storedUnder.current);
      storedUnder.current = draft && key;
      if (draft) localStorage.setItem(key, JSON.stringify(draft));
    });
  }, [key, draft]);
  return [draft, setDraft] as const;
}

/** Storage may be full, or forbidden to the page. The draft then lasts as long as the page does. */
function ifAble<Result>(access: () => Result) {
  try {
    return access();
  } catch {
    return null;
  }
}
