import { counted, elapsed } from "../shared/format";
import { Empty, Header, Pager, Status, Time } from "../shared/parts";
import type { Page, ViewProps } from "../shared/view";
import "./runs.css";

interface Row {
  id: string;
  title: string;
  workflow: string;
  subject: string;
  status: string;
  reason: string | null;
  started_at: string;
  ended_at: string | null;
}

export type RunListState = Page<Row> & { filters: string[] };

export function RunList({ state, send }: ViewProps<RunListState>) {
  const facts = [counted(state.total, "run"), ...state.filters].map((fact) => <span key={fact}>{fact}</span>);
  return (
    <section aria-label="Runs">
      <Header title="Runs" facts={facts}>
        <Pager page={state} send={send} />
      </Header>
      {state.total === 0 ? (
        <Empty title={state.filters.length ? "No run matches these filters" : "No runs yet"}>
          Start one with <code>ax.start(workflow, subject=…)</code>, or emit an event that a workflow
          subscribes to.
        </Empty>
      ) : (
        <div className="ax-scroll">
          <table className="ax-table ax-runs">
            <thead>
              <tr>
                {["Status", "Run", "Started", "Took", "Id"].map((name) => (
                  <th key={name}>{name}</th>
                ))}
              </tr>
            </thead>
            <tbody>
              {state.rows.map((run) => (
                <RunRow key={run.id} run={run} />
              ))}
            </tbody>
          </table>
        </div>
      )}
    </section>
  );
}

function RunRow({ run }: { run: Row }) {
  return (
    <tr>
      <td>
        <Status status={run.status} />
      </td>
      <td className="ax-runs-title">
        <div className="ax-clip" title={`${run.title}\nWorkflow: ${run.workflow}\nSubject: ${run.subject}`}>
          {run.title}
        </div>
        {run.reason && (
          <div className="ax-clip ax-muted" title={run.reason}>
            {run.reason}
          </div>
        )}
      </td>
      <td className="ax-muted">
        <Time iso={run.started_at} />
      </td>
      <td className="ax-muted">{elapsed(run.started_at, run.ended_at)}</td>
      <td>
        <code className="ax-runs-id ax-clip" title={`Click to select ${run.id}`}>
          {run.id}
        </code>
      </td>
    </tr>
  );
}
