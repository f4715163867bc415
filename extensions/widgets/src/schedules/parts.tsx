import { type ReactNode, useContext, useState } from "react";
import type { FiringMark, QueuedRange, ShownBackfill } from "../generated/services/read_models/schedules";
import { counted } from "../shared/format";
import { Link, Navigation } from "../shared/host";
import { jupyterLab } from "../shared/lab";
import { Alert, Button, Status } from "../shared/parts";
import { WarningSign } from "../shared/warnings";
import "./schedules.css";

/** The page that says how a firing went: its run's, or else its schedule's. */
const pageOf = (name: string, { run_id, due_at }: FiringMark) =>
  run_id ? { to: "run", args: { run_id } } : { to: "firings", args: { name, due_at } };

export function FiringLink(props: { name: string; firing: FiringMark; children: ReactNode }) {
  return <Link {...pageOf(props.name, props.firing)}>{props.children}</Link>;
}

/** The recent firings, oldest first. A failure is also taller, for those who cannot tell the colours apart. */
export function Strip({ name, recent }: { name: string; recent: FiringMark[] }) {
  const open = useContext(Navigation);
  return recent.length === 0 ? (
    <span className="ax-muted">It has not fired yet</span>
  ) : (
    <fieldset className="ax-sc-strip" aria-label="Recent firings">
      {recent.map((firing) => {
        const [label, { to, args }] = [`${firing.local_time}: ${firing.outcome}`, pageOf(name, firing)];
        return (
          <button
            key={firing.due_at}
            type="button"
            aria-label={label}
            title={label}
            data-status={firing.outcome}
            // One stop for the keyboard. The schedule's page lists the others.
            tabIndex={firing === recent.at(-1) ? 0 : -1}
            onClick={() => open?.(to, args)}
          />
        );
      })}
    </fieldset>
  );
}

export function Queued(props: { ranges: QueuedRange[]; busy: boolean; cancel: () => void }) {
  return props.ranges.length === 0 ? null : (
    <div className="ax-sc-queued">
      <ul className="ax-sc-firings ax-grow" aria-label="Queued firings">
        {props.ranges.map(({ first, last, count, has_more }) => (
          <li key={`${first} ${last}`} className="ax-row">
            <Status status="queued" />
            {count === 1
              ? first
              : `${has_more ? "Over " : ""}${counted(count, "firing")}, ${first} to ${last}`}
          </li>
        ))}
      </ul>
      <Button disabled={props.busy} onClick={props.cancel}>
        Cancel queued
      </Button>
    </div>
  );
}

export function BackfillBar(props: { backfill: ShownBackfill; busy: boolean; cancel: () => void }) {
  const { status, total, done, failed, running } = props.backfill.progress;
  const name = `Backfill of ${props.backfill.days}`;
  const share = (count: number) => ({ width: `${(100 * count) / Math.max(total, 1)}%` });
  const counts = [
    `${done.toLocaleString()} of ${total.toLocaleString()} done`,
    failed > 0 && `${failed.toLocaleString()} failed`,
    running > 0 && `${running.toLocaleString()} in progress`,
  ];
  const told = counts.filter(Boolean).join(", ");
  return (
    <fieldset className="ax-wrap ax-sc-backfill" aria-label={name}>
      <Status status={status} />
      <span>{name}</span>
      <div
        role="progressbar"
        aria-label={name}
        aria-valuemax={total}
        aria-valuenow={done + failed}
        aria-valuetext={told}
      >
        <span data-status="completed" style={share(done)} />
        <span data-status="failed" style={share(failed)} />
      </div>
      <span>{told}</span>
      {(status === "running" || status === "paused") && (
        <Button disabled={props.busy} onClick={props.cancel}>
          Cancel the backfill
        </Button>
      )}
    </fieldset>
  );
}

/** Calls something that JupyterLab does, and keeps the reason if that fails. */
export function useLab() {
  const [failure, setFailure] = useState<string | null>(null);
  return { attempt: async (doing?: Promise<string | null>) => setFailure((await doing) ?? null), failure };
}

export function KeepRunning({ home }: { home: string }) {
  const { attempt, failure } = useLab();
  const lab = jupyterLab();
  return (
    <>
      {lab ? (
        <Button onClick={() => attempt(lab.keepRunning(home))}>Keep running</Button>
      ) : (
        <span>
          Run <code>axiom-nb serve</code> to keep it going.
        </span>
      )}
      <Alert message={failure ?? undefined} />
    </>
  );
}

/** Says when schedules do not fire, or will stop when the last notebook's kernel does. */
export function ExecutorWarning({ executor, home }: { executor: string; home: string }) {
  return executor === "lasting" ? null : (
    <div className="ax-notice ax-wrap ax-sc-warning" data-status="waiting" role="status">
      <span className="ax-grow">
        <WarningSign />{" "}
        {executor === "none"
          ? "Nothing is running this project’s schedules, so nothing fires."
          : "Only an open notebook is running this project’s schedules. Once its kernel closes, nothing fires."}
      </span>
      <KeepRunning home={home} />
    </div>
  );
}

export function NotebookLink({ path }: { path: string }) {
  const { attempt, failure } = useLab();
  const [lab, name] = [jupyterLab(), path.split("/").at(-1)];
  return (
    <span title={path}>
      {lab ? (
        <button type="button" className="ax-link" onClick={() => attempt(lab.open(path))}>
          {name}
        </button>
      ) : (
        name
      )}
      {failure && <span role="alert"> {failure}</span>}
    </span>
  );
}
