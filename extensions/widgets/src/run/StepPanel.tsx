import { useContext, useState } from "react";
import { Cell } from "../files/cells";
import { Block, Log } from "../files/values";
import { elapsed } from "../shared/format";
import { Link, Navigation, useRequest } from "../shared/host";
import { Alert, Button, Status, Time } from "../shared/parts";
import { StaleNotice } from "../shared/stale";
import type { Send } from "../shared/view";
import { Warnings } from "../shared/warnings";
import { Progress } from "./Activity";
import { type Attempt, isOpen, type RunState, type UnderWay, upgradeWords, type Visit } from "./state";

type Run = RunState["run"];

export function StepPanel(props: {
  run: Run;
  name: string;
  title?: string;
  visit: Visit | null;
  underWay: UnderWay[];
  send: Send;
}) {
  const { run, name, visit, send } = props;
  const title = props.title ?? visit?.title ?? name;
  const stale = visit?.error && run.stale.find((action) => action.name === visit.action);
  const sendsReport = visit?.kind === "action" && !visit.action;
  // What is happening now comes first, where it needs no scrolling.
  const current = visit?.attempts.find((attempt) => !attempt.outcome);
  const cells = props.underWay.find(({ n }) => n === current?.n)?.cells;
  const show = (visit: number) => send("select", { node: name, visit });
  return (
    <section className="ax-strip ax-step" aria-label="Step">
      <div className="ax-row">
        <h4 className="ax-title">{title}</h4>
        {visit && <Status status={visit.waiting_for ? "queued" : visit.status} />}
        <div className="ax-facts ax-grow">{visit ? <Span {...visit} /> : "The run has not been here."}</div>
        {visit && visit.visits > 1 && (
          <div className="ax-row ax-pager">
            <span className="ax-muted">
              Visit {visit.number.toLocaleString()} of {visit.visits.toLocaleString()}
            </span>
            <Button
              label="Previous visit"
              disabled={visit.number === 1}
              onClick={() => show(visit.number - 1)}
            >
              ‹
            </Button>
            <Button
              label="Next visit"
              disabled={visit.number >= visit.visits}
              onClick={() => show(visit.number + 1)}
            >
              ›
            </Button>
          </div>
        )}
        <Button label="Close" onClick={() => send("select", { node: null })}>
          ×
        </Button>
      </div>
      {visit && (
        <>
          <Block name="Error" text={visit.error} status="failed" />
          {stale && <StaleNotice kind="action" {...stale} send={send} />}
          {visit.waiting_for && (
            <div className="ax-notice" data-status="queued">
              Waiting for {visit.waiting_for}
            </div>
          )}
          {current && (
            <AttemptRow
              key={current.n}
              title={title}
              attempt={current}
              cells={cells}
              isQueued={Boolean(visit.waiting_for)}
            />
          )}
          <Warnings items={visit.warnings} />
          <div className="ax-blocks">
            <Block name="Input" {...visit.input} />
            <Block name="Output" {...visit.output} />
          </div>
          {visit.attempts.map(
            (attempt) => attempt.outcome && <AttemptRow key={attempt.n} title={title} attempt={attempt} />,
          )}
          {!isOpen(run.status) && visit.number === visit.visits && !sendsReport && (
            <Fork run={run} step={name} />
          )}
        </>
      )}
    </section>
  );
}

function Fork({ run, step }: { run: Run; step: string }) {
  const request = useRequest();
  const open = useContext(Navigation);
  const [busy, setBusy] = useState(false);
  const [refusal, setRefusal] = useState<string>();
  const fork = async (upgrade: boolean) => {
    setBusy(true);
    const { refusal, result } = await request("fork", { step, upgrade });
    setBusy(false);
    setRefusal(refusal?.message);
    if (!refusal) open?.("run", { run_id: result });
  };
  return (
    <>
      <div className="ax-row">
        <Button disabled={busy} onClick={() => fork(false)}>
          Fork from here
        </Button>
        {upgradeWords(run) && (
          <Button disabled={busy} onClick={() => fork(true)}>
            Fork {upgradeWords(run)}
          </Button>
        )}
        <span className="ax-muted">A new run keeps earlier results and does the rest again.</span>
      </div>
      <Alert message={refusal} />
    </>
  );
}

function AttemptRow(props: { title: string; attempt: Attempt; cells?: number | null; isQueued?: boolean }) {
  const { title, attempt } = props;
  return (
    <div className="ax-attempt">
      <div className="ax-row">
        <strong>Attempt {attempt.attempt}</strong>
        <Status status={attempt.outcome ?? (props.isQueued ? "queued" : "running")} />
        <div className="ax-facts">
          <Span {...attempt} />
          {attempt.worker && <span>{attempt.worker}</span>}
        </div>
      </div>
      <Progress {...attempt} cells={props.cells} />
      {attempt.parts?.[0] && <Cell count={null} parts={attempt.parts} running />}
      {attempt.error && <div className="ax-clip ax-muted">{attempt.error}</div>}
      {attempt.notebook && (
        <div>
          <Link
            to="file"
            args={{
              path: attempt.notebook,
              name: `${title}, attempt ${attempt.attempt}.ipynb`,
              attempt: attempt.n,
            }}
          >
            Executed notebook
          </Link>
        </div>
      )}
      <Log text={attempt.log} growing={!attempt.outcome} />
    </div>
  );
}

function Span({ started_at, ended_at }: Pick<Attempt, "started_at" | "ended_at">) {
  return (
    <>
      {started_at && <Time iso={started_at} />}
      {started_at && ended_at && <span>took {elapsed(started_at, ended_at)}</span>}
    </>
  );
}
