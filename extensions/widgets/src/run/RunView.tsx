import { EventDetails } from "../events/EventPage";
import { Traceback } from "../files/Traceback";
import { Block, FileLink } from "../files/values";
import { Confirmed } from "../shared/controls";
import { counted, elapsed } from "../shared/format";
import { Link } from "../shared/host";
import { Alert, Button, Empty, Header, Notices, Status, Tabs, Time } from "../shared/parts";
import { useCommand } from "../shared/useCommand";
import type { ViewProps } from "../shared/view";
import { Warnings } from "../shared/warnings";
import { Activity, withActivity } from "./Activity";
import { Canvas } from "./Canvas";
import { CellList } from "./CellList";
import { ChildRuns, RunLink } from "./related";
import { StepPanel } from "./StepPanel";
import {
  type Branch,
  isOpen,
  isOutdated,
  type RunHeading,
  type RunState,
  type RunWarning,
  upgradeWords,
} from "./state";
import { TimeChart } from "./TimeChart";
import "./run.css";

const PARTS = [
  { kind: "steps", label: "Steps" },
  { kind: "inputs", label: "Inputs" },
  { kind: "event", label: "Trigger" },
  { kind: "context", label: "Context" },
];

export function RunView({ state, send }: ViewProps<RunState>) {
  const { run, branches, selected, under_way } = state;
  const drawing = withActivity(state);
  const node = drawing.nodes.find((node) => node.id === selected?.node);
  const choose = (id: string) => send("select", { node: id === selected?.node ? null : id });
  return (
    <section aria-label="Run">
      <RunHeader state={run} send={send} />
      {run.reasons.length > 0 && <Reasons {...run} />}
      <Notices sentences={run.quarantines} />
      <RunWarnings state={state.warnings} send={send} />
      {drawing.nodes.length > 0 && (
        <Canvas drawing={drawing} chosen={selected?.visit?.map ?? selected?.node} choose={choose} />
      )}
      {state.notebook && (
        <CellList
          notebook={state.notebook}
          send={send}
          upgrade={isOpen(run.status) && run.status !== "blocked" ? undefined : upgradeWords(run)}
        />
      )}
      {drawing.note && <div className="ax-strip ax-muted">{drawing.note}</div>}
      <Activity attempts={under_way} send={send} />
      {state.children && <ChildRuns {...state.children} />}
      {state.reports.length > 0 && <Reports reports={state.reports} />}
      {branches.length > 0 && <Branches branches={branches} />}
      <div className="ax-details">
        <div>
          <Tabs
            label="Parts"
            tabs={PARTS}
            current={state.part.name}
            choose={(part) => send("show", { part })}
          />
          <ShownPart state={state} send={send} />
        </div>
        {selected && (
          <StepPanel
            key={selected.node}
            run={run}
            name={selected.node}
            title={node?.title}
            visit={selected.visit}
            underWay={under_way}
            isOfNotebook={state.notebook !== null}
            send={send}
          />
        )}
      </div>
    </section>
  );
}

function RunHeader({ state: run, send }: ViewProps<RunHeading>) {
  const { run: command, busy, refusal } = useCommand(send);
  const facts = (
    <>
      <span>
        <Link to="workflow" args={{ workflow: run.workflow }}>
          {run.workflow}
        </Link>
        , revision {run.revision}
      </span>
      <span>
        <Link to="subject" args={{ ref: run.subject }}>
          {run.subject}
        </Link>
      </span>
      <Time iso={run.started_at} />
      {run.ended_at && <span>took {elapsed(run.started_at, run.ended_at)}</span>}
      {run.labels.length > 0 && <span>{run.labels.join(", ")}</span>}
      {run.forked_from && (
        <span>
          forked from <RunLink id={run.forked_from} />
          {run.reuse &&
            `, reusing ${run.reuse.reused.toLocaleString()} of ${counted(run.reuse.steps, "step")}`}
        </span>
      )}
      {run.parent && (
        <span>
          child of <RunLink {...run.parent} />
        </span>
      )}
    </>
  );
  const offer = (label: string, ...sent: Parameters<typeof command>) => (
    <Button disabled={busy} onClick={() => command(...sent)}>
      {label}
    </Button>
  );
  const newest = `revision ${run.newest_revision}`;
  const isStuck = run.status === "failed" || run.status === "blocked";
  const hasNewerFile = run.stale.some(({ name }) => name === run.workflow);
  // A blocked run is still open, so it has another button for a newer revision.
  const differs = run.stale.length > 0 || (isOutdated(run) && !isOpen(run.status));
  return (
    <>
      <Header title={run.title} status={run.status} facts={facts}>
        {isOpen(run.status) && isOutdated(run) && !hasNewerFile && offer(`Move to ${newest}`, "upgrade")}
        {isOpen(run.status) && !isStuck && hasNewerFile && offer("Move to the current file", "upgrade")}
        {isOpen(run.status) && (
          <Confirmed label="Cancel…" confirm="Cancel this run" busy={busy} act={() => command("cancel")} />
        )}
        {isStuck && offer("Retry", "retry")}
        {isStuck && differs && offer(`Retry ${upgradeWords(run)}`, "retry", { upgrade: true })}
      </Header>
      <Alert message={refusal?.message} />
    </>
  );
}

function Reasons({ id, reasons, status, asks }: RunHeading) {
  const [reason, traceback] = reasons.join("\n").split(/\n\n(?=Traceback )(.*)/s);
  return (
    <div className="ax-notice ax-reasons" data-status={status === "running" ? "waiting" : status}>
      {traceback ? (
        <details>
          <summary>{reason}</summary>
          <Traceback text={traceback} />
        </details>
      ) : (
        `${reason} `
      )}
      {asks && (
        <Link to="inbox" args={{ run: id }}>
          Open the inbox
        </Link>
      )}
    </div>
  );
}

function RunWarnings({ state: warnings, send }: ViewProps<RunWarning[]>) {
  const items = warnings.map(({ message, step, title, visit, steps }) => (
    <>
      {step && (
        <>
          <button type="button" className="ax-link" onClick={() => send("select", { node: step, visit })}>
            {title}
          </button>
          {steps > 1 && ` and ${(steps - 1).toLocaleString()} more`}
          {": "}
        </>
      )}
      {message}
    </>
  ));
  return <Warnings items={items} more={(warnings[0]?.total ?? 0) - warnings.length} />;
}

function ShownPart({ state: { run, part, selected }, send }: ViewProps<RunState>) {
  if (part.name === "steps") {
    return part.steps.length > 0 ? (
      <TimeChart {...part} selected={selected} send={send} />
    ) : (
      <Empty title="No steps that take time">
        {isOpen(run.status) ? "They appear here as the run takes them." : "The run took none."}
      </Empty>
    );
  }
  if (part.name !== "event") {
    const name = part.name === "inputs" ? "Inputs" : "Context";
    return part.value ? (
      <div className="ax-padded">
        <Block name={name} {...part.value} />
      </div>
    ) : (
      <Empty title={`No ${part.name}`}>
        {part.name === "inputs" ? "The run was started with none." : "Nothing has been put in it."}
      </Empty>
    );
  }
  if (part.event) return <EventDetails event={part.event} linked />;
  return run.schedule ? (
    <Empty title="Started by a schedule">
      <Link to="firings" args={{ name: run.schedule }}>
        {run.schedule}
      </Link>
    </Empty>
  ) : (
    <Empty title="Started by hand">No event or schedule started this run.</Empty>
  );
}

function Reports({ reports }: Pick<RunState, "reports">) {
  return (
    <ul className="ax-strip ax-branches" aria-label="Reports">
      <li className="ax-muted">{reports.length > 1 ? "Reports" : "Report"}</li>
      {reports.map(({ step_n, title, file }) => (
        <li key={step_n} className="ax-clip">
          <FileLink {...file} title={title} />
        </li>
      ))}
    </ul>
  );
}

function Branches({ branches }: { branches: Branch[] }) {
  return (
    <ul className="ax-strip ax-branches" aria-label="Branches">
      {branches.map(({ split, label, node, status, count }, index) => (
        <li key={[split, label, node, status].join("\n")} className="ax-row">
          {split !== branches[index - 1]?.split && <span className="ax-muted">Branches of {split}</span>}
          <span>
            {label}
            {count > 1 && ` ×${count.toLocaleString()}`}
            {isOpen(status) && node !== label && <span className="ax-muted"> at {node}</span>}
          </span>
          <Status status={status} />
        </li>
      ))}
    </ul>
  );
}
