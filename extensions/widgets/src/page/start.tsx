import { createRoot } from "react-dom/client";
import { Inbox } from "../inbox/Inbox";
import { Hosted } from "../shared/host";
import { Empty } from "../shared/parts";
import { overHttp } from "./transport";
import "./page.css";

export function start(element: HTMLElement) {
  const link = new URLSearchParams(location.hash.slice(1));
  const token = link.get("token") ?? remembered();
  if (token) remembered(token);
  // The secret leaves the address bar, where it could be copied or read over a shoulder.
  history.replaceState(null, "", location.pathname);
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
  const { subscribe, request } = overHttp(token, link.get("task"));
  subscribe(({ state, problem }) =>
    root.render(
      <div className="ax">
        <Hosted View={Inbox} state={state} problem={problem} request={request} />
      </div>,
    ),
  );
}

/** Keeps the token for this tab alone, so that a reload works and a closed tab is signed out. */
function remembered(token?: string) {
  try {
    if (token) sessionStorage.setItem("token", token);
    return sessionStorage.getItem("token");
  } catch {
    return null; // The browser allows this site no storage.
  }
}
