import { useEffect, useRef } from "react";
import { Block } from "../files/values";
import type { FiringDetails, FiringsState, SourceSummary } from "../generated/widgets/firings";
import { elapsed } from "../shared/format";
import { Link } from "../shared/host";
import { Alert, Button, Empty, Header, Pager, Status, Time, ValueList } from "../shared/parts";
import { useCommand } from "../shared/useCommand";
import type { Send, Values, ViewProps } from "../shared/view";
import { Warnings } from "../shared/warnings";
import { ExecutorWarning } from "./parts";
import { ScheduleCard } from "./ScheduleCard";

export const sourceStatus = ({ paused, error }: SourceSummary) =>
  paused ? "paused" : error ? "failing" : "active";

/** A schedule or a source, and its firings. */
export function Firings({ state, send }: ViewProps<FiringsState>) {
  const { name, schedule, source, rows } = state;
  const settings: Values = state.cursor ? [...state.inputs, ["(cursor)", state.cursor]] : state.inputs;
  const isDefined = Boolean(schedule || source);
  return (
    <section className="ax-sc" aria-label="Firings">
      {source && <SourceHeader source={source} send={send} />}
      {!isDefined && (
        <Header title={name} status="removed" facts="It no longer fires. Its past firings stay." />
      )}
      {isDefined && <ExecutorWarning executor={state.executor} home={state.home} />}
      {schedule && <ScheduleCard schedule={schedule} send={send} removed={() => {}} />}
      {settings.length > 0 && (
        <div className="ax-padded ax-ruled">
          <ValueList values={settings} />
        </div>
      )}
      {rows.length === 0 ? (
        <div className="ax-ruled">
          <Empty title="It has not fired yet">
            {isDefined && `“${source ? "Poll" : "Fire"} now” tries it.`}
          </Empty>
        </div>
      ) : (
        <>
          <div className="ax-row ax-padded ax-ruled">
            <strong className="ax-grow">Firings</strong>
            <Pager page={state} send={send} />
          </div>
          <ul className="ax-sc-history">
            {rows.map((firing) => (
              <Firing key={firing.due_at} name={name} firing={firing} />
            ))}
          </ul>
        </>
      )}
    </section>
  );
}

function SourceHeader({ source, send }: { source: SourceSummary; send: Send }) {
  const { run, busy, refusal } = useCommand(send);
  const facts = (
    <>
      <span>{source.type} source</span>
      <span>{source.timing}</span>
      {source.next_at && (
        <span>
          next <Time iso={source.next_at} />
        </span>
      )}
    </>
  );
  return (
    <>
      <Header title={source.name} status={sourceStatus(source)} facts={facts}>
        <Button disabled={busy} onClick={() => run("poll")}>
          Poll now
        </Button>
        <Button disabled={busy} onClick={() => run("pause", { paused: !source.paused })}>
          {source.paused ? "Resume" : "Pause"}
        </Button>
      </Header>
      <Alert message={refusal?.message ?? source.error ?? undefined} />
    </>
  );
}

function Firing({ name, firing }: { name: string; firing: FiringDetails }) {
  const item = useRef<HTMLLIElement>(null);
  const { is_chosen, traceback, log } = firing;
  useEffect(() => void (is_chosen && item.current?.scrollIntoView({ block: "nearest" })), [is_chosen]);
  return (
    <li ref={item} className="ax-stack" aria-current={is_chosen || undefined}>
      <div className="ax-wrap">
        <Status status={firing.outcome} />
        <span className="ax-facts ax-grow">
          <Time iso={firing.due_at} />
          {firing.ended_at && firing.ended_at !== firing.started_at && (
            <span>took {elapsed(firing.started_at, firing.ended_at)}</span>
          )}
          {firing.cell && <span>at cell {firing.cell}</span>}
        </span>
        {firing.run_id && (
          <Link to="run" args={{ run_id: firing.run_id }}>
            Show the run
          </Link>
        )}
        {firing.notebook && (
          <Link to="file" args={{ path: firing.notebook, name: `${name}.ipynb`, attempt: firing.attempt }}>
            Executed notebook
          </Link>
        )}
      </div>
      {firing.detail && <div className="ax-sc-detail">{firing.detail}</div>}
      <Warnings items={firing.warnings} />
      {(traceback || log) && (
        <details open={is_chosen || undefined}>
          <summary className="ax-muted">Details</summary>
          <Block name="Traceback" text={traceback} status="failed" />
          <Block name="The end of its log" text={log} />
        </details>
      )}
    </li>
  );
}
