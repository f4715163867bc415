import { useEffect, useState } from "react";
import { duration } from "../shared/format";
import type { Send } from "../shared/view";
import type { RunState, TimedStep } from "./state";
import "./chart.css";

const [SECOND, MINUTE, HOUR, DAY] = [1000, 60_000, 3_600_000, 86_400_000];
const TICKS = [
  ...[1, 2, 5, 10, 20, 50, 100, 200, 500],
  ...[SECOND, MINUTE].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((count) => count * unit)),
  ...[1, 2, 3, 6, 12].map((count) => count * HOUR),
  ...[1, 2, 5, 10, 30, 100].map((count) => count * DAY),
];
const MOST_TICKS = 4;

export function TimeChart(props: {
  steps: TimedStep[];
  now: string | null;
  selected: RunState["selected"];
  send: Send;
}) {
  const { steps, selected, send } = props;
  const present = usePresent(!props.now && steps.some((step) => !step.ended_at));
  const now = props.now ? Date.parse(props.now) : present;
  const spans = steps.map((step) => {
    const from = Date.parse(step.started_at);
    return { step, from, to: step.ended_at ? Date.parse(step.ended_at) : Math.max(now, from) };
  });
  const first = Math.min(...spans.map(({ from }) => from));
  const length = Math.max(...spans.map(({ to }) => to - first), 1);
  const share = (ms: number) => `${(100 * ms) / length}%`;
  const tick = TICKS.find((each) => each * MOST_TICKS >= length) ?? length / MOST_TICKS;
  const ticks = Array.from({ length: Math.floor(length / tick) + 1 }, (_, index) => index * tick);
  const total = steps[0]?.total ?? 0;
  return (
    <>
      <div className="ax-gantt">
        <div className="ax-gantt-row ax-gantt-axis ax-muted" aria-hidden="true">
          <span />
          <span className="ax-track">
            {ticks.map((ms) => (
              <span key={ms} style={{ left: share(ms) }}>
                {ms ? duration(ms) : 0}
              </span>
            ))}
          </span>
        </div>
        {spans.map(({ step, from, to }) => {
          const chosen = step.name === selected?.node && step.number === selected.visit?.number;
          return (
            <button
              key={step.n}
              type="button"
              className="ax-gantt-row"
              data-step={step.name}
              data-status={step.status}
              title={`${step.title}: ${step.status}`}
              aria-pressed={chosen}
              onClick={() =>
                send("select", chosen ? { node: null } : { node: step.name, visit: step.number })
              }
            >
              <span className="ax-clip">
                {step.title}
                {step.items !== null && <span className="ax-muted"> ×{step.items.toLocaleString()}</span>}
                {step.origin && <span className="ax-muted"> · {step.origin}</span>}
                {step.attempt > 1 && !step.origin && (
                  <span className="ax-muted"> · {step.attempt} attempts</span>
                )}
              </span>
              <span className="ax-track" style={{ backgroundSize: `${share(tick)} 100%` }}>
                <span
                  className="ax-bar"
                  data-open={!step.ended_at}
                  style={{ left: share(from - first), width: share(to - from) }}
                />
              </span>
              <span className="ax-muted">{duration(to - from)}</span>
            </button>
          );
        })}
      </div>
      {total > steps.length && (
        <div className="ax-strip ax-muted">
          The open and the newest: {steps.length} of {total.toLocaleString()} steps.
        </div>
      )}
    </>
  );
}

/** The time, which moves on each second while `ticking`. */
function usePresent(ticking: boolean) {
  const [, redraw] = useState(0);
  useEffect(() => {
    const timer = ticking ? setInterval(() => redraw((count) => count + 1), SECOND) : undefined;
    return () => clearInterval(timer);
  }, [ticking]);
  return Date.now();
}
