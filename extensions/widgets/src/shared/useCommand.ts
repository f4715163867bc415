import { useRef, useState } from "react";
import type { Refusal, Send } from "./view";

/** Sends commands for one form or toolbar, and tracks the last. `run` resolves to whether it was carried out. */
export function useCommand(send: Send) {
  const [busy, setBusy] = useState(false);
  const [refusal, setRefusal] = useState<Refusal | null>(null);
  // A second click can come before `busy` has been drawn.
  const isSending = useRef(false);

  async function run(...command: Parameters<Send>) {
    if (isSending.current) return false;
    isSending.current = true;
    setBusy(true);
    const outcome = await send(...command);
    isSending.current = false;
    setRefusal(outcome);
    setBusy(false);
    return outcome === null;
  }

  return { run, busy, refusal };
}
