import type { HomeStatus } from "../../widgets/src/generated/lab/panels";
import type { Connection } from "../../widgets/src/shared/transport";

export type Message = Parameters<Connection["receive"]>[0];

interface Listener {
  home(home: HomeStatus): void;
  message(message: Message): void;
  lost(): void;
}

const LONGEST_WAIT_MS = 15_000;

/** A socket to one `Panel` of axiom_nb/lab/panels.py. It reconnects until it is closed. */
export function openSocket(open: () => WebSocket, listener: Listener) {
  let socket: WebSocket;
  let timer: number | undefined;
  let failures = 0;
  function connect() {
    socket = open();
    socket.onmessage = ({ data }) => {
      failures = 0;
      const message = JSON.parse(data);
      if ("home" in message) listener.home(message.home);
      else listener.message(message);
    };
    socket.onclose = () => {
      listener.lost();
      timer = window.setTimeout(connect, Math.min(500 * 2 ** failures++, LONGEST_WAIT_MS));
    };
  }
  connect();
  return {
    /** Whether it was sent. */
    post(message: object) {
      const isOpen = socket.readyState === WebSocket.OPEN;
      if (isOpen) socket.send(JSON.stringify(message));
      return isOpen;
    },
    close() {
      clearTimeout(timer);
      socket.onmessage = socket.onclose = null;
      socket.close();
    },
  };
}

export type PanelSocket = ReturnType<typeof openSocket>;
