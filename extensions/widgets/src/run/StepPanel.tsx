import { Cell } from "../files/cells";
import { ErrorBlock } from "../files/Traceback";
import { Block, Log } from "../files/values";
import { elapsed } from "../shared/format";
import { Link } from "../shared/host";
import { Button, Status, Time } from "../shared/parts";
import { StaleNotice } from "../shared/stale";
import type { Send } from "../shared/view";
import { Warnings } from "../shared/warnings";
import { Progress } from "./Activity";
import { CellList } from "./CellList";
import { Fork } from "./Fork";
import { Relations } from "./related";
import { type Attempt, isOpen, type OpenAttempt, type RunHeading, upgradeWords, type Visit } from "./state";

export function StepPanel(props: {
  run: RunHeading;
  name: string;
  title?: string;
  visit: Visit | null;
  underWay: OpenAttempt[];
  isOfNotebook: boolean;
  send: Send;
}) {
  const { run, name, visit, send } = props;
  const title = props.title ?? visit?.title ?? name;
  const stale = visit?.error && run.stale.find((action) => action.name === visit.action);
  const sendsReport = visit?.kind === "action" && !visit.action;
  const offersOnly = !props.isOfNotebook && ["action", "workflow", "task"].includes(visit?.kind ?? "");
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
          {visit.error && (
            <ErrorBlock message={visit.error} traceback={visit.notebook?.opened ? null : visit.traceback} />
          )}
          <Relations visit={visit} send={send} />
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
          {visit.notebook && <CellList notebook={{ ...visit.notebook, path: null }} send={send} />}
          <Warnings items={visit.warnings} />
          <div className="ax-blocks">
            <Block name="Input" {...visit.input} />
            <Block name="Output" {...visit.output} />
          </div>
          {visit.attempts.map(
            (attempt) => attempt.outcome && <AttemptRow key={attempt.n} title={title} attempt={attempt} />,
          )}
          {!isOpen(run.status) && visit.number === visit.visits && !sendsReport && (
            <Fork step={name} upgrade={upgradeWords(run)} label="Fork from here" offersOnly={offersOnly} />
          )}
        </>
      )}
    </section>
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
      {attempt.parts[0] && <Cell count={null} parts={attempt.parts} running />}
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
