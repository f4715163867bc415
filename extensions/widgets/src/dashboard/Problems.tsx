import { useState } from "react";
import type { ShownProblem } from "../generated/services/read_models/operations";
import { KeepRunning } from "../schedules/parts";
import { counted } from "../shared/format";
import { Link } from "../shared/host";
import { Alert, Button, Time } from "../shared/parts";
import { useCommand } from "../shared/useCommand";
import type { Send } from "../shared/view";

const LABELS: Record<ShownProblem["kind"], string> = {
  "failed-run": "failed",
  "blocked-run": "blocked",
  "failing-schedule": "failing",
  "late-schedule": "late",
  "failing-source": "failing",
  "stale-notebook": "changed",
  "no-executor": "not running",
  "low-disk": "disk",
  "unsent-notice": "not sent",
  "failing-heartbeat": "no heartbeat",
};
const FAILURES = ["failed-run", "failing-schedule", "failing-source", "low-disk"];
const FIRST_SHOWN = 4;

const keyOf = ({ kind, name }: ShownProblem) => `${kind} ${name}`;

interface Props {
  problems: ShownProblem[];
  total: number;
  home: string;
  send: Send;
}

/** What needs a person now. The other end is `Dashboard` in axiom_nb/widgets/dashboard.py. */
export function Problems({ problems, total, home, send }: Props) {
  const { run, busy, refusal } = useCommand(send);
  const [showsAll, setShowsAll] = useState(false);
  // While the pointer is over the list, no row moves: one that has gone stays, and new ones come last.
  const [held, setHeld] = useState<ShownProblem[] | null>(null);
  const [dismissed, setDismissed] = useState<string[]>([]);
  const current = new Map(problems.map((problem) => [keyOf(problem), problem]));
  const rows = [...new Map([...(held ?? []), ...problems].map((each) => [keyOf(each), each])).values()];
  if (rows.length === 0) return null;

  async function dismiss(problem: ShownProblem) {
    const { kind, name, run_id, due_at } = problem;
    setHeld(rows);
    if (await run("dismiss", { kind, name, run_id, due_at })) setDismissed([...dismissed, keyOf(problem)]);
  }
  const release = () => {
    setHeld(null);
    setDismissed([]);
  };
  return (
    <section
      className="ax-problems"
      aria-label="Problems"
      onMouseEnter={() => setHeld(rows)}
      onMouseLeave={release}
    >
      <strong role="status">{total > 0 ? counted(total, "problem") : "No problems"}</strong>
      <Alert message={refusal?.message} />
      <ul>
        {rows.slice(0, showsAll ? undefined : FIRST_SHOWN).map((problem) => {
          const isGone = !current.has(keyOf(problem));
          const tone = isGone ? "completed" : FAILURES.includes(problem.kind) ? "failed" : "waiting";
          const ending = dismissed.includes(keyOf(problem)) ? "dismissed" : "resolved";
          return (
            <li key={keyOf(problem)} aria-label={problem.name}>
              <span className="ax-status" data-status={tone}>
                {isGone ? ending : LABELS[problem.kind]}
              </span>
              <div className="ax-problem-text">
                {problem.message}
                <div className="ax-muted">
                  Since <Time iso={problem.since} />
                </div>
              </div>
              <div className="ax-row" data-gone={isGone}>
                <Way problem={problem} home={home} />
                {problem.dismissable && (
                  <Button disabled={busy} onClick={() => dismiss(problem)}>
                    Dismiss
                  </Button>
                )}
              </div>
            </li>
          );
        })}
      </ul>
      {rows.length > FIRST_SHOWN && (
        <button type="button" className="ax-link" onClick={() => setShowsAll(!showsAll)}>
          {showsAll ? "Show fewer" : `Show ${rows.length - FIRST_SHOWN} more`}
        </button>
      )}
    </section>
  );
}

/** The one click that leads to a problem's cause, or that ends it. */
function Way({ problem: { kind, name, run_id, due_at }, home }: { problem: ShownProblem; home: string }) {
  const link = (to: string, args: object, text: string) => <Link {...{ to, args }}>{text}</Link>;
  if (run_id) return link("run", { run_id }, kind === "blocked-run" ? "Show the run" : "Show the error");
  switch (kind) {
    case "failing-schedule":
    case "failing-source":
      return link("firings", { name, due_at }, "Show the error");
    case "late-schedule":
      return link("firings", { name }, "Show the schedule");
    case "stale-notebook":
      return link("notebook-schedules", { user: name }, "Review");
    case "unsent-notice":
    case "failing-heartbeat":
      return link("notices", {}, "Show the notices");
    case "no-executor":
      return <KeepRunning home={home} />;
    default:
      return null;
  }
}
