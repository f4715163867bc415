/** Links from a run to the runs and steps that belong with it. */
import type { Children, ListedStep, RelatedRun, Visit } from "../generated/widgets/runs/models";
import { counted } from "../shared/format";
import { Link } from "../shared/host";
import { Status } from "../shared/parts";
import type { Send } from "../shared/view";

export function RunLink({ id, title }: { id: string; title?: string }) {
  return (
    <Link to="run" args={{ run_id: id }}>
      {title ?? id.slice(0, 8)}
    </Link>
  );
}

function RunRow({ run }: { run: RelatedRun }) {
  return (
    <>
      <span className="ax-clip">
        <RunLink {...run} />
      </span>
      <Status status={run.status} />
    </>
  );
}

export function ChildRuns({ runs, total }: Children) {
  return (
    <ul className="ax-strip ax-branches" aria-label="Child runs">
      <li className="ax-muted">{counted(total, "child run")}</li>
      {runs.map((run) => (
        <li key={run.id} className="ax-row">
          <RunRow run={run} />
        </li>
      ))}
      {total > runs.length && <li className="ax-muted">and {(total - runs.length).toLocaleString()} more</li>}
    </ul>
  );
}

export function StepLink({ step, send }: { step: ListedStep; send: Send }) {
  return (
    <>
      <button type="button" className="ax-link ax-clip" onClick={() => send("select", { node: step.name })}>
        {step.title}
      </button>
      <Status status={step.status} />
      {step.origin && <span className="ax-muted">{step.origin}</span>}
    </>
  );
}

/** Where a step's result is from, its child run, and the map that it is or belongs to. */
export function Relations({ visit, send }: { visit: Visit; send: Send }) {
  const { cached_from, reused_from, child, map, progress, items } = visit;
  return (
    <>
      {reused_from ? (
        <div className="ax-muted">
          It did not run again. This fork reuses its result from the run <RunLink id={reused_from} />.
        </div>
      ) : (
        cached_from && (
          <div className="ax-muted">
            It did not run. Its result is cached from the run <RunLink id={cached_from} />.
          </div>
        )
      )}
      {child && (
        <div className="ax-row">
          <span className="ax-muted">Child</span>
          <RunRow run={child} />
        </div>
      )}
      {map && (
        <div className="ax-muted">
          An item of the map{" "}
          <button type="button" className="ax-link" onClick={() => send("select", { node: map })}>
            {map}
          </button>
        </div>
      )}
      {progress && (
        <>
          <div>
            {progress.done.toLocaleString()} of {counted(progress.items, "item")} done
            {progress.failed > 0 && `, ${progress.failed.toLocaleString()} failed`}
          </div>
          <ul className="ax-map-items" aria-label="Items">
            {items.map((item) => (
              <li key={item.name} className="ax-row">
                <StepLink step={item} send={send} />
              </li>
            ))}
          </ul>
          {progress.items > items.length && (
            <div className="ax-muted">Showing {items.length} of them, failed and open ones first.</div>
          )}
        </>
      )}
    </>
  );
}
