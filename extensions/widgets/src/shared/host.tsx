import { createContext, type ReactNode, useContext } from "react";
import { Alert } from "./parts";
import type { AnyView, Request, Send } from "./view";
import { useReplyWarnings } from "./warnings";

const Requests = createContext<Request | null>(null);

/** For a command whose result is wanted. */
export const useRequest = () => useContext(Requests) as Request;

/** Opens a page of the dashboard. Null where a view stands alone, as the inbox does for a token's holder. */
export const Navigation = createContext<((view: string, args: object) => void) | null>(null);

export const useCanNavigate = () => useContext(Navigation) !== null;

export function Link(props: { to: string; args: object; children: ReactNode; title?: string }) {
  const open = useContext(Navigation);
  return open ? (
    <button type="button" className="ax-link" title={props.title} onClick={() => open(props.to, props.args)}>
      {props.children}
    </button>
  ) : (
    <span>{props.children}</span>
  );
}

export function Hosted(props: {
  View: AnyView | undefined;
  state: unknown;
  problem: string;
  request: Request;
  /** Whether it only passes on the commands of pages, which show their own warnings. */
  isFrame?: boolean;
}) {
  const { View, state } = props;
  const [request, warnings] = useReplyWarnings(props.request);
  const send: Send = async (...command) => (await request(...command)).refusal;
  return (
    <Requests.Provider value={request}>
      {props.problem && (
        <div className="ax-out-of-date">
          <Alert message={props.problem} />
        </div>
      )}
      {!props.isFrame && warnings}
      {View && state != null && <View state={state as never} send={send} />}
    </Requests.Provider>
  );
}
