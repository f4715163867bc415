import { useLayoutEffect, useRef, useState } from "react";
import type { DashboardState, ShownPage } from "../generated/widgets/dashboard";
import { Hosted, Navigation, useRequest } from "../shared/host";
import { Alert, Tabs } from "../shared/parts";
import type { Send, ViewProps } from "../shared/view";
import { VIEWS } from "../views";
import { Problems } from "./Problems";
import "./dashboard.css";

export function Dashboard({ state, send }: ViewProps<DashboardState>) {
  const { page } = state;
  const request = useRequest();
  const [refusal, setRefusal] = useState<string>();
  const [moves, setMoves] = useState(0);
  const move: Send = async (...command) => {
    setMoves((count) => count + 1);
    const refused = await send(...command);
    setMoves((count) => count - 1);
    setRefusal(refused?.message);
    return refused;
  };

  // A page that is left stays in the document, hidden, so that what was typed into it is kept.
  const pages = useRef(new Map<number, ShownPage>()).current;
  pages.set(page.key, { ...page, state: page.state ?? pages.get(page.key)?.state });
  const open = Object.values(state.place.trails).flatMap((trail) => trail.map(({ key }) => key));
  for (const key of pages.keys()) if (!open.includes(key)) pages.delete(key);

  // The link that had the focus is hidden after a move, and the new page's top may be out of sight.
  const frame = useRef<HTMLDivElement>(null);
  const followed = useRef(false);
  // biome-ignore lint/correctness/useExhaustiveDependencies: it is the move that matters
  useLayoutEffect(() => {
    if (followed.current) {
      frame.current?.focus({ preventScroll: true });
      frame.current?.querySelector(".ax-back")?.scrollIntoView({ block: "nearest" });
    }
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
      <div
        className="ax-pages"
        data-tabbed={state.tabs.length > 0}
        aria-busy={moves > 0}
        tabIndex={-1}
        ref={frame}
      >
        {state.back && (
          <div className="ax-back">
            <button type="button" className="ax-link" onClick={() => follow("back")}>
              ‹ Back to {state.back}
            </button>
          </div>
        )}
        <Alert message={refusal} />
        {state.problems && <Problems {...state.problems} send={send} />}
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
