import { useState } from "react";
import type { Refusal, Send } from "./view";

/** Sends commands for one form or toolbar, and tracks the last. `run` resolves to whether it was carried out. */
export function useCommand(send: Send) {
  const [busy, setBusy] = useState(false);
  const [refusal, setRefusal] = useState<Refusal | null>(null);

  async function run(...command: Parameters<Send>) {
    if (busy) return false;
    setBusy(true);
    const outcome = await send(...command);
    setRefusal(outcome);
    setBusy(false);
    return outcome === null;
  }

  return { run, busy, refusal };
}
