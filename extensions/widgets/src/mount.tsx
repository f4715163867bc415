import { createRoot } from "react-dom/client";
import { Dashboard } from "./dashboard/Dashboard";
import { Hosted } from "./shared/host";
import { Scope } from "./shared/kept";
import type { Transport } from "./shared/transport";
import { VIEWS } from "./views";

/**
 * Draws whichever view the transport carries. Returns what removes it and frees all that it holds.
 * What is typed into it is kept under the name `scope`, for the next mount with that name in this browser tab.
 */
export function mount(element: HTMLElement, transport: Transport, scope = ""): () => void {
  const root = createRoot(element);
  const unsubscribe = transport.subscribe(({ view, state, problem, isSlow }) =>
    root.render(
      // Without the attribute JupyterLab takes arrows, Enter and letters for its own shortcuts.
      <div className="ax" data-lm-suppress-shortcuts="true">
        <div className="ax-slow" aria-live="polite">
          {isSlow && <span>Waiting for a reply… If a cell is running, it has to finish first.</span>}
        </div>
        <Scope name={scope}>
          <Hosted
            View={view === "dashboard" ? Dashboard : VIEWS[view]}
            state={state}
            problem={problem}
            request={transport.request}
            isFrame={view === "dashboard"}
          />
        </Scope>
      </div>,
    ),
  );
  const unwatch = watchPresence(element, transport);
  return () => {
    unsubscribe();
    unwatch();
    root.unmount();
  };
}

/** A view is kept current only while someone can see it. */
function watchPresence(element: HTMLElement, transport: Transport) {
  let onScreen = false;
  const report = () => transport.report?.(onScreen && !document.hidden ? "visible" : "hidden");
  const observer = new IntersectionObserver((entries) => {
    onScreen = entries.at(-1)?.isIntersecting ?? false;
    report();
  });
  observer.observe(element);
  document.addEventListener("visibilitychange", report);
  // A notebook may have been saved in another program meanwhile, and no commit announces that.
  window.addEventListener("focus", report);
  return () => {
    observer.disconnect();
    document.removeEventListener("visibilitychange", report);
    window.removeEventListener("focus", report);
    transport.report?.("gone");
  };
}
