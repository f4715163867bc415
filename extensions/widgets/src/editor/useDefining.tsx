import { useState } from "react";
import { useRequest } from "../shared/host";
import { Alert, Button } from "../shared/parts";

export interface Defined {
  name: string;
  revision: number;
}

/** Sends a command that defines something, and asks before that replaces someone else's work. */
export function useDefining(command: string) {
  const request = useRequest();
  const [busy, setBusy] = useState(false);
  const [trouble, setTrouble] = useState<{ message: string; question: boolean } | null>(null);

  async function define(args: Record<string, unknown>, replace: boolean) {
    if (busy) return null;
    setBusy(true);
    const { refusal, result } = await request(command, { ...args, replace });
    const { confirm } = (result ?? {}) as { confirm?: string };
    const message = confirm ?? refusal?.message;
    setTrouble(message ? { message, question: Boolean(confirm) } : null);
    setBusy(false);
    return message ? null : (result as Defined);
  }

  const notice = (replace: () => void) =>
    trouble?.question ? (
      <div className="ax-notice ax-row" data-status="waiting" role="alert">
        <span className="ax-grow">{trouble.message}</span>
        <Button tone="danger" onClick={replace}>
          Replace it
        </Button>
        <Button onClick={() => setTrouble(null)}>Cancel</Button>
      </div>
    ) : (
      <Alert message={trouble?.message} />
    );

  return { define, busy, notice, dismiss: () => setTrouble(null) };
}
