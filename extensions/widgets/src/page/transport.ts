import type { InboxState } from "../inbox/state";
import type { Snapshot, Transport } from "../shared/transport";
import type { Refusal } from "../shared/view";

const UNREACHABLE = "The server cannot be reached.";
const NO_REPLY =
  "No reply came, so this may or may not have gone through. The page shows which as soon as it is connected.";
const RETRY_MS = 2000;
// The server speaks every 15 s, so a stream that is silent for this long is dead, as after a change of network.
const PATIENCE_MS = 40_000;

class Refused extends Error {
  constructor(
    readonly status: number,
    readonly refusal: Refusal,
  ) {
    super(refusal.message);
  }
}

/**
 * The inbox's commands as requests to the HTTP API. The other end is axiom_nb/api/page.py.
 * The server remembers nothing between requests, so `place` has the task in view, the filters and the page.
 */
export function overHttp(
  token: string,
  place: URLSearchParams,
  onMove: (place: URLSearchParams) => void,
): Transport {
  let listener = (_: Snapshot) => {};
  let state: InboxState | null = null;
  let isShutOut = false;
  let loading = Promise.resolve();

  async function call(path: string, options: RequestInit = {}) {
    const headers = {
      Authorization: `Bearer ${encodeURIComponent(token)}`,
      "Content-Type": "application/json",
    };
    const response = await fetch(path, { ...options, headers });
    // An error that is not JSON is a proxy's, and counts as not getting through.
    if (!response.ok) throw new Refused(response.status, await response.json());
    return response;
  }

  function fail(error: unknown) {
    isShutOut ||= error instanceof Refused && [401, 403].includes(error.status);
    const problem = error instanceof Refused ? error.message : `${UNREACHABLE} Trying again…`;
    listener({ view: "inbox", state: isShutOut ? null : state, problem });
  }

  async function load() {
    const asked = `${place}`;
    const response = await call(`inbox/state?${asked}`, { signal: AbortSignal.timeout(PATIENCE_MS) });
    state = (await response.json()) as InboxState;
    // With no offset the server finds the task's page. From then on the list stays at that page.
    if (`${place}` === asked) place.set("offset", `${state.offset}`);
    listener({ view: "inbox", state, problem: "" });
  }

  /** One at a time, so that an older state never replaces a newer one. */
  function refresh() {
    loading = loading.then(load, load);
    return loading;
  }

  async function listen() {
    const ending = new AbortController();
    const end = () => ending.abort();
    let silence = setTimeout(end, PATIENCE_MS);
    // A browser opens only six connections to a server, so a hidden tab gives up its own.
    document.addEventListener("visibilitychange", end, { signal: ending.signal });
    try {
      // A proxy that holds the stream back must not keep the page empty.
      await refresh();
      const { body } = await call("api/v1/changes", { signal: ending.signal });
      const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
      for (let part = await reader?.read(); part?.value; part = await reader?.read()) {
        clearTimeout(silence);
        silence = setTimeout(end, PATIENCE_MS);
        if (part.value.trim() !== ": still here") await refresh();
      }
    } catch (error) {
      if (!ending.signal.aborted) fail(error);
    }
    clearTimeout(silence);
    end();
  }

  async function follow() {
    while (!isShutOut) {
      if (!document.hidden) await listen();
      await new Promise((resume) => setTimeout(resume, document.hidden ? RETRY_MS / 10 : RETRY_MS));
    }
  }

  function move(changes: Record<string, unknown>) {
    for (const [name, value] of Object.entries(changes)) {
      if (value === "") place.delete(name);
      else place.set(name, `${value}`);
    }
    onMove(new URLSearchParams([...place].filter(([name]) => name !== "offset")));
    return refresh();
  }

  async function change(path: string, args: object) {
    const body = JSON.stringify(args);
    try {
      await call(path, { method: "POST", body, signal: AbortSignal.timeout(PATIENCE_MS) });
    } catch (error) {
      throw error instanceof Refused ? error : new Refused(0, { message: NO_REPLY });
    } finally {
      // Even with no reply, the new state shows what happened.
      await refresh().catch(fail);
    }
  }

  async function perform(command: string, { task_id, digest, name, ...args }: Record<string, unknown>) {
    const task = encodeURIComponent(`${task_id}`);
    const file = `files/${digest}?name=${encodeURIComponent(`${name}`)}`;
    switch (command) {
      case "hold":
        return move({ task: task_id, at_list: args.at_list || "" });
      case "turn":
        return move(args);
      case "filter":
        return move({ ...args, offset: 0 });
      case "contents":
        return (await call(`inbox/tasks/${task}`)).json();
      case "preview":
        return (await call(`inbox/tasks/${task}/${file}`)).json();
      case "read":
        return (await call(`api/v1/inbox/${task}/${file}`)).blob();
      default:
        return change(`api/v1/inbox/${task}/${command}`, args);
    }
  }

  return {
    subscribe(given) {
      listener = given;
      follow();
      return () => {
        isShutOut = true;
      };
    },
    request: (command, args = {}) =>
      perform(command, args).then(
        (result) => ({ refusal: null, result }),
        (error) => ({
          refusal: error instanceof Refused ? error.refusal : { message: `${UNREACHABLE} Try again.` },
          result: null,
        }),
      ),
  };
}
