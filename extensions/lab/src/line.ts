import type { Connection } from "../../widgets/src/shared/transport";
import type { Server } from "./server";

export interface Home {
  folder: string;
  exists: boolean;
  kept: boolean;
  /** Why it cannot be opened, or "". */
  problem: string;
  /** Changes when the server starts the view afresh. */
  opening: number;
}

export type Message = Parameters<Connection["receive"]>[0];

interface Listener {
  home(home: Home): void;
  message(message: Message): void;
  lost(): void;
}

const LONGEST_WAIT_MS = 15_000;

/** A socket to one `Panel` of axiom_nb/lab/panels.py. It reconnects until it is closed. */
export function openLine(server: Server, view: string, path: string, listener: Listener) {
  let socket: WebSocket;
  let timer: number | undefined;
  let failures = 0;
  function dial() {
    socket = server.socket(view, path);
    socket.onmessage = ({ data }) => {
      failures = 0;
      const message = JSON.parse(data);
      if ("home" in message) listener.home(message.home);
      else listener.message(message);
    };
    socket.onclose = () => {
      listener.lost();
      timer = window.setTimeout(dial, Math.min(500 * 2 ** failures++, LONGEST_WAIT_MS));
    };
  }
  dial();
  return {
    /** Whether it was sent. */
    post(message: object) {
      const open = socket.readyState === WebSocket.OPEN;
      if (open) socket.send(JSON.stringify(message));
      return open;
    },
    close() {
      clearTimeout(timer);
      socket.onmessage = socket.onclose = null;
      socket.close();
    },
  };
}

export type Line = ReturnType<typeof openLine>;
