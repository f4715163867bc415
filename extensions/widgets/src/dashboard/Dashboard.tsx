import { useEffect, useRef, useState } from "react";
import { Hosted, Navigation, useRequest } from "../shared/host";
import { Alert, Tabs } from "../shared/parts";
import type { Snapshot } from "../shared/transport";
import type { Send, ViewProps } from "../shared/view";
import { VIEWS } from "../views";
import "./dashboard.css";

type Page = Snapshot & { key: number };

interface DashboardState {
  tabs: { kind: string; label: string; badge: number | null }[];
  tab: string;
  /** What the page before this one is called. */
  back: string | null;
  page: Page;
  /** The keys of the pages that can be returned to. */
  alive: number[];
}

export function Dashboard({ state, send }: ViewProps<DashboardState>) {
  const { page } = state;
  const request = useRequest();
  const [refusal, setRefusal] = useState<string>();
  const move: Send = async (...command) => {
    const refused = await send(...command);
    setRefusal(refused?.message);
    return refused;
  };

  // A page that is left stays in the document, hidden, so that what was typed into it is kept.
  const pages = useRef(new Map<number, Page>()).current;
  pages.set(page.key, { ...page, state: page.state ?? pages.get(page.key)?.state });
  for (const key of pages.keys()) if (!state.alive.includes(key)) pages.delete(key);

  // The link that had the focus is hidden after a move.
  const frame = useRef<HTMLDivElement>(null);
  const followed = useRef(false);
  // biome-ignore lint/correctness/useExhaustiveDependencies: it is the move that matters
  useEffect(() => {
    if (followed.current) frame.current?.focus({ preventScroll: true });
    followed.current = false;
  }, [page.key]);
  const follow: Send = (...command) => {
    followed.current = true;
    return move(...command);
  };

  return (
    <Navigation.Provider value={(view, args) => follow("open", { view, args })}>
      {state.tabs.length > 0 && (
        <Tabs label="Views" tabs={state.tabs} current={state.tab} choose={(tab) => move("switch", { tab })} />
      )}
      <div className="ax-pages" data-tabbed={state.tabs.length > 0} tabIndex={-1} ref={frame}>
        {state.back && (
          <div className="ax-back">
            <button type="button" className="ax-link" onClick={() => follow("back")}>
              ‹ Back to {state.back}
            </button>
          </div>
        )}
        <Alert message={refusal} />
        {[...pages.values()].map(({ key, view, state, problem }) => (
          <div key={key} className="ax-page" hidden={key !== page.key}>
            <Hosted
              View={VIEWS[view]}
              state={state}
              problem={problem}
              request={(command, args = {}) => request("within", { page: key, command, args })}
            />
          </div>
        ))}
      </div>
    </Navigation.Provider>
  );
}
