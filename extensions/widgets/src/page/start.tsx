import { createRoot } from "react-dom/client";
import { Inbox } from "../inbox/Inbox";
import { Hosted } from "../shared/host";
import { readKept, Scope, writeKept } from "../shared/kept";
import { Empty } from "../shared/parts";
import { overHttp } from "./transport";
import "./page.css";

export function start(element: HTMLElement) {
  const link = new URLSearchParams(location.hash.slice(1));
  // The token is kept for this tab alone, so a reload works and a closed tab is signed out.
  const tokenKey = `axiom-nb:token of ${location.pathname}`;
  const token = link.get("token") ?? readKept<string>(tokenKey);
  writeKept(tokenKey, token);
  // It leaves the address bar, where it could be copied or read over a shoulder.
  link.delete("token");
  showInAddress(link);
  addEventListener("hashchange", () => location.reload());

  const root = createRoot(element);
  element.replaceChildren();
  if (!token) {
    return root.render(
      <div className="ax">
        <Empty title="This page opens from your link">
          Follow the link that you were sent, or ask for a new one.
        </Empty>
      </div>,
    );
  }
  const { subscribe, request } = overHttp(token, link, showInAddress);
  subscribe(({ state, problem }) =>
    root.render(
      <div className="ax">
        <Scope name={location.pathname}>
          <Hosted View={Inbox} state={state} problem={problem} request={request} />
        </Scope>
      </div>,
    ),
  );
}

/** The address names the task in view and the filters, so a reload or a bookmark comes back to them. */
function showInAddress(place: URLSearchParams) {
  history.replaceState(null, "", `${location.pathname}${`${place}` && `#${place}`}`);
}
