/** The page that a notice links to. The other end is axiom_nb/widgets/notices/problems_page.py. */
import { useEffect, useState } from "react";
import { createRoot } from "react-dom/client";
import type { Diagnosis } from "../generated/services/read_models/operations";
import type { ProblemsPageState } from "../generated/widgets/notices/problems_page";
import { readKept, writeKept } from "../shared/kept";
import { Alert, Empty, Form, Header, Submit, Time } from "../shared/parts";
import "../shared/controls.css";
import "../page/page.css";
import "./notices.css";

const REFRESH_MS = 10_000;
const OF_FIRINGS = ["failing-schedule", "failing-source"];
const NOT_AN_OWNER = "That token is not an owner’s.";
const TOKEN = "owner's token";

export function start(element: HTMLElement) {
  addEventListener("hashchange", () => location.reload());
  element.replaceChildren();
  createRoot(element).render(
    <div className="ax">
      <Page query={String(new URLSearchParams(location.hash.slice(1)))} />
    </div>,
  );
}

/** The query names the run or the schedule whose failure is shown above the list. */
function Page({ query }: { query: string }) {
  // A new object for each attempt, so that the same token can be tried again.
  const [login, setLogin] = useState({ token: readKept<string>(TOKEN) });
  const [state, setState] = useState<ProblemsPageState>();
  const [error, setError] = useState<string>();

  useEffect(() => {
    const { token } = login;
    if (!token) return;
    const load = async () => {
      try {
        const response = await fetch(`problems/state?${query}`, {
          headers: { Authorization: `Bearer ${token}` },
        });
        const body = await response.json();
        const isRefused = response.status === 401 || response.status === 403;
        writeKept(TOKEN, isRefused ? undefined : token);
        if (isRefused) setLogin({ token: undefined });
        if (response.ok) setState(body);
        setError(response.ok ? undefined : response.status === 403 ? NOT_AN_OWNER : body.message);
      } catch {
        setError("The server does not answer, so this page may be out of date.");
      }
    };
    load();
    const timer = setInterval(load, REFRESH_MS);
    return () => clearInterval(timer);
  }, [login, query]);

  return (
    <>
      <Alert message={error} />
      {!login.token ? (
        <Login enter={(token) => setLogin({ token })} />
      ) : (
        state && <Contents state={state} query={query} />
      )}
    </>
  );
}

function Login({ enter }: { enter: (token: string) => void }) {
  const [token, setToken] = useState("");
  return (
    <>
      <Header title="Problems" />
      <Form className="ax-stack ax-padded" onSubmit={() => enter(token.replace(/[^\w-]/g, ""))}>
        <label className="ax-stack">
          <span>
            This page needs an owner’s token. <code>axiom-nb token make owner</code> makes one.
          </span>
          <input
            className="ax-input"
            type="password"
            autoComplete="current-password"
            value={token}
            onChange={(event) => setToken(event.currentTarget.value)}
          />
        </label>
        <div>
          <Submit busy={false}>Show the problems</Submit>
        </div>
      </Form>
    </>
  );
}

function Contents({ state, query }: { state: ProblemsPageState; query: string }) {
  return (
    <>
      {query && !state.failure && <Alert message="That failure is no longer in this home." />}
      {state.failure && <Failure failure={state.failure} />}
      <section aria-label="Problems" className={state.failure ? "ax-ruled" : undefined}>
        <Header title="Problems" />
        {state.problems.length === 0 && (
          <Empty title="Nothing needs a person">There is no problem now.</Empty>
        )}
        <ul className="ax-notice-list">
          {state.problems.map(({ kind, name, message, since, run_id }) => (
            <li key={`${kind} ${name}`}>
              <div className="ax-notice-body">{message}</div>
              <div className="ax-muted">
                Since <Time iso={since} />. {run_id && <a href={`#run=${run_id}`}>Show the run</a>}
                {!run_id && OF_FIRINGS.includes(kind) && (
                  <a href={`#${new URLSearchParams({ schedule: name })}`}>Show the error</a>
                )}
              </div>
            </li>
          ))}
        </ul>
      </section>
    </>
  );
}

function Failure({ failure }: { failure: Diagnosis }) {
  const parts = [
    ["Traceback", failure.traceback],
    ["End of the log", failure.log_tail],
    ["Executed copy", failure.notebook],
  ];
  return (
    <section aria-label="Failure">
      <Header title={failure.title} status={failure.status} facts={failure.id} />
      <div className="ax-stack ax-padded">
        {failure.line && <strong className="ax-notice-body">{failure.line}</strong>}
        {failure.reason && <div className="ax-notice-body">{failure.reason}</div>}
        {parts.map(
          ([name, text]) =>
            text && (
              <div key={name}>
                <div className="ax-muted">{name}</div>
                {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it */}
                <pre className="ax-notice-code" tabIndex={0}>
                  {text}
                </pre>
              </div>
            ),
        )}
      </div>
    </section>
  );
}
