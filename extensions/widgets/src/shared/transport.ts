import { randomId } from "./format";
import type { Reply, Request } from "./view";

export interface Snapshot {
  /** The `kind` of the View in Python. */
  view: string;
  state: unknown;
  /** Why the state could not be brought up to date, or "". */
  problem: string;
  /** Whether a command has waited long for its reply. */
  isSlow?: boolean;
}

export type Presence = "visible" | "hidden" | "gone";

/** All that a front end needs of its host. */
export interface Transport {
  /** Calls back with the newest snapshot, if there is one, and with each later one. Returns what stops that. */
  subscribe(listener: (snapshot: Snapshot) => void): () => void;
  request: Request;
  /** Whether anyone can see the view. */
  report?(presence: Presence): void;
}

export interface Connection extends Transport {
  /** Takes a snapshot or a reply from the other end. A snapshot ends an interruption. */
  receive(message: Snapshot | (Reply & { id: string })): void;
  /** Shows why the other end cannot be reached, and refuses commands until the next snapshot arrives. */
  interrupt(problem: string): void;
}

const SLOW_MS = 2000;
const NO_REPLY = "The connection ended before the reply came, so this may or may not have been done.";

/** A transport over anything that carries JSON both ways. The other end is `Feed` in axiom_nb/widgets/feed.py. */
export function connect(post: (message: object) => void): Connection {
  const waiting = new Map<string, (reply: Reply) => void>();
  const listeners = new Set<(snapshot: Snapshot) => void>();
  let newest: Snapshot | undefined;
  let interruption = "";
  let isSlow = false;
  const publish = (snapshot: Snapshot) => {
    newest = { ...snapshot, isSlow };
    for (const listener of listeners) listener(newest);
  };
  const setSlow = (now: boolean) => {
    if (now === isSlow) return;
    isSlow = now;
    if (newest) publish(newest);
  };
  const refused = (message: string) => ({ refusal: { message, isInterruption: true }, result: null });
  return {
    subscribe(listener) {
      listeners.add(listener);
      if (newest) listener(newest);
      return () => listeners.delete(listener);
    },
    request: (command, args = {}) =>
      new Promise((resolve) => {
        if (interruption) return resolve(refused(`Nothing was sent. ${interruption}`));
        const id = randomId();
        const timer = setTimeout(() => setSlow(true), SLOW_MS);
        waiting.set(id, (reply) => {
          clearTimeout(timer);
          setSlow(false);
          resolve(reply);
        });
        post({ id, command, args });
      }),
    report: (presence) => post({ presence }),
    receive(message) {
      if ("id" in message) {
        waiting.get(message.id)?.(message);
        waiting.delete(message.id);
      } else {
        interruption = "";
        publish(message);
      }
    },
    interrupt(problem) {
      interruption = problem;
      for (const resolve of waiting.values()) resolve(refused(NO_REPLY));
      waiting.clear();
      publish({ view: "", state: null, ...newest, problem });
    },
  };
}
