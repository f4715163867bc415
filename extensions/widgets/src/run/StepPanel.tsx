import { elapsed } from "../shared/format";
import { Button, Status, Time } from "../shared/parts";
import type { Send } from "../shared/view";
import type { Attempt, RunNode, Visit } from "./state";

export function StepPanel({ node, visit, send }: { node: RunNode; visit: Visit | null; send: Send }) {
  const show = (visit: number) => send("select", { node: node.id, visit });
  return (
    <section className="ax-strip ax-step" aria-label="Step">
      <div className="ax-row">
        <h4 className="ax-title">{node.title}</h4>
        {visit && <Status status={visit.status} />}
        <div className="ax-facts ax-grow">{visit ? <Span {...visit} /> : "The run has not been here."}</div>
        {visit && node.visits > 1 && (
          <div className="ax-row ax-pager">
            <span className="ax-muted">
              Visit {visit.number.toLocaleString()} of {node.visits.toLocaleString()}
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
              disabled={visit.number >= node.visits}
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
          <div className="ax-blocks">
            <Block name="Input" text={visit.input} />
            <Block name="Output" text={visit.output} />
          </div>
          {visit.attempts.map((attempt) => (
            <AttemptRow key={`${attempt.attempt} ${attempt.started_at}`} attempt={attempt} />
          ))}
        </>
      )}
    </section>
  );
}

function AttemptRow({ attempt }: { attempt: Attempt }) {
  return (
    <div className="ax-attempt">
      <div className="ax-row">
        <strong>Attempt {attempt.attempt}</strong>
        <Status status={attempt.outcome ?? (attempt.started_at ? "running" : "queued")} />
        <div className="ax-facts">
          <Span {...attempt} />
          {attempt.worker && <span>{attempt.worker}</span>}
        </div>
      </div>
      {attempt.error && <div className="ax-clip ax-muted">{attempt.error}</div>}
      <Block name="Executed notebook" text={attempt.notebook} />
      <Block name="Log" text={attempt.log} />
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

function Block({ name, text, status }: { name: string; text: string | null; status?: string }) {
  return text ? (
    <figure className="ax-block" aria-label={name}>
      <figcaption className="ax-muted">{name}</figcaption>
      <pre data-status={status}>{text}</pre>
    </figure>
  ) : null;
}
