import { Fragment } from "react";
import { Block } from "../files/values";
import { elapsed } from "../shared/format";
import { Link } from "../shared/host";
import { Alert, Button, Empty, Header, Pager, Status, Time, ValueList } from "../shared/parts";
import { StaleNotice } from "../shared/stale";
import { Table, When } from "../shared/Table";
import { useCommand } from "../shared/useCommand";
import type { Page, Values, ViewProps } from "../shared/view";
import { Warnings } from "../shared/warnings";

/** A schedule or a source. */
export interface Fired {
  name: string;
  kind: "schedule" | "source";
  paused: boolean;
  timing: string;
  /** Its workflow, its notebook or its type. */
  does: string;
  next_at: string | null;
  last_outcome: string | null;
  stale?: string | null;
  /** While a source is failing. */
  error: string | null;
}

interface Firing {
  due_at: string;
  outcome: string;
  run_id: string | null;
  detail: string | null;
  notebook: string | null;
  log: string | null;
  warnings: string[];
  /** While its notebook runs. */
  attempt: number | null;
  cell?: number | null;
  started_at: string;
  ended_at: string | null;
}

type FiringsState = Page<Firing> & { of: Fired & { inputs: Values; cursor: string | null } };

export const standing = ({ paused, error }: Fired) => (paused ? "paused" : error ? "failing" : "active");

export function Firings({ state, send }: ViewProps<FiringsState>) {
  const { of } = state;
  const { run, busy, refusal } = useCommand(send);
  const fire = of.kind === "source" ? "Poll now" : "Fire now";
  const settings: Values = of.cursor ? [...of.inputs, ["(cursor)", of.cursor]] : of.inputs;
  const facts = (
    <>
      <span>{of.kind}</span>
      <span>{of.does}</span>
      <span>{of.timing}</span>
      {of.next_at && (
        <span>
          next <Time iso={of.next_at} />
        </span>
      )}
    </>
  );
  return (
    <section aria-label="Firings">
      <Header title={of.name} status={standing(of)} facts={facts}>
        <Pager page={state} send={send} />
        <Button disabled={busy} onClick={() => run("fire")}>
          {fire}
        </Button>
        <Button disabled={busy} onClick={() => run("pause", { paused: !of.paused })}>
          {of.paused ? "Resume" : "Pause"}
        </Button>
      </Header>
      <Alert message={refusal?.message ?? of.error ?? undefined} />
      <StaleNotice kind="schedule" name={of.name} file={of.stale} send={send} />
      {settings.length > 0 && (
        <div className="ax-filters">
          <ValueList values={settings} />
        </div>
      )}
      {state.total === 0 ? (
        <Empty title="It has not fired yet">
          “{fire}” tries it. It fires only while a notebook, JupyterLab or <code>axiom-nb serve</code> keeps
          this home running.
        </Empty>
      ) : (
        <Table columns={["Outcome", "Due", "Took", "What happened"]}>
          {state.rows.map((firing) => (
            <Fragment key={firing.due_at}>
              <FiringRow name={of.name} firing={firing} />
              {firing.warnings.length > 0 && (
                <tr>
                  <td className="ax-why ax-under" colSpan={4}>
                    <Warnings items={firing.warnings} />
                  </td>
                </tr>
              )}
            </Fragment>
          ))}
        </Table>
      )}
    </section>
  );
}

function FiringRow({ name, firing }: { name: string; firing: Firing }) {
  return (
    <tr>
      <td>
        <Status status={firing.outcome} />
      </td>
      <When iso={firing.due_at} />
      <td className="ax-muted">{elapsed(firing.started_at, firing.ended_at)}</td>
      <td className="ax-wide ax-why">
        {firing.run_id && (
          <Link to="run" args={{ run_id: firing.run_id }}>
            Run {firing.run_id.slice(0, 8)}
          </Link>
        )}
        {firing.notebook && (
          <Link to="file" args={{ path: firing.notebook, name: `${name}.ipynb`, attempt: firing.attempt }}>
            Executed notebook
          </Link>
        )}
        <div>{firing.cell ? `At cell ${firing.cell}` : firing.detail}</div>
        {firing.log && (
          <details>
            <summary className="ax-muted">Log</summary>
            <Block name="The end of its log" text={firing.log} />
          </details>
        )}
      </td>
    </tr>
  );
}
