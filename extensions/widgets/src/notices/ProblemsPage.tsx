/** The page that a notice links to. The other end is axiom_nb/widgets/notices/problems_page.py. */
import { useEffect, useState } from "react";
import { createRoot } from "react-dom/client";
import type { Diagnosis } from "../generated/services/read_models/operations";
import type { ProblemsPageState } from "../generated/widgets/notices/problems_page";
import { readKept, writeKept } from "../shared/kept";
import { Alert, Empty, Form, Header, Submit, Time } from "../shared/parts";
import "../page/page.css";
import "./notices.css";

const REFRESH_MS = 10_000;
const TOKEN = "owner's token";

export function start(element: HTMLElement) {
  addEventListener("hashchange", () => location.reload());
  element.replaceChildren();
  createRoot(element).render(
    <div className="ax">
      <Page run={new URLSearchParams(location.hash.slice(1)).get("run")} />
    </div>,
  );
}

function Page({ run }: { run: string | null }) {
  // A new object for each attempt, so that the same token can be tried again.
  const [login, setLogin] = useState({ token: readKept<string>(TOKEN) });
  const [state, setState] = useState<ProblemsPageState>();
  const [error, setError] = useState<string>();

  useEffect(() => {
    const { token } = login;
    if (!token) return;
    const load = async () => {
      try {
        const query = run ? `?${new URLSearchParams({ run })}` : "";
        const response = await fetch(`problems/state${query}`, {
          headers: { Authorization: `Bearer ${token}` },
        });
        const body = await response.json();
        const isRefused = response.status === 401 || response.status === 403;
        writeKept(TOKEN, isRefused ? undefined : token);
        if (isRefused) setLogin({ token: undefined });
        if (response.ok) setState(body);
        setError(response.ok ? undefined : body.message);
      } catch {
        setError("The server does not answer, so this page may be out of date.");
      }
    };
    load();
    const timer = setInterval(load, REFRESH_MS);
    return () => clearInterval(timer);
  }, [login, run]);

  return (
    <>
      <Alert message={error} />
      {!login.token ? (
        <Login enter={(token) => setLogin({ token })} />
      ) : (
        state && <Contents state={state} run={run} />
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

function Contents({ state, run }: { state: ProblemsPageState; run: string | null }) {
  return (
    <>
      {run && !state.run && <Alert message={`The run ${run} is no longer in this home.`} />}
      {state.run && <Run run={state.run} />}
      <section aria-label="Problems" className={state.run ? "ax-ruled" : undefined}>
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
              </div>
            </li>
          ))}
        </ul>
      </section>
    </>
  );
}

function Run({ run }: { run: Diagnosis }) {
  const parts = [
    ["Traceback", run.traceback],
    ["End of the log", run.log_tail],
    ["Executed copy", run.notebook],
  ];
  return (
    <section aria-label="Run">
      <Header title={run.title} status={run.status} facts={run.id} />
      <div className="ax-stack ax-padded">
        {run.line && <strong className="ax-notice-body">{run.line}</strong>}
        {run.reason && <div className="ax-notice-body">{run.reason}</div>}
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
