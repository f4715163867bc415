import { useState } from "react";
import { Confirmed } from "../shared/controls";
import { Link } from "../shared/host";
import { Alert, Button, Header, Status, Time } from "../shared/parts";
import { StaleNotice } from "../shared/stale";
import { useCommand } from "../shared/useCommand";
import type { Send, ViewProps } from "../shared/view";
import { Warnings } from "../shared/warnings";
import { ScheduleForm } from "./ScheduleForm";
import type { Schedule, Scheduling } from "./state";
import "./workflows.css";

interface NotebookState {
  name: string;
  schedules: Scheduling;
  /** The actions that run an older copy of it. */
  stale_actions: [name: string, file: string][];
}

export function NotebookTriggers({ state, send }: ViewProps<NotebookState>) {
  return (
    <section aria-label="Trigger notebook">
      <Header
        title={`${state.name} as a trigger`}
        facts="Each firing runs the notebook from top to bottom."
      />
      {state.stale_actions.map(([name, file]) => (
        <StaleNotice key={name} kind="action" {...{ name, file, send }} />
      ))}
      <Schedules {...state.schedules} send={send} suggestedName={state.name} ofNotebook />
    </section>
  );
}

export function Schedules(props: Scheduling & { send: Send; suggestedName: string; ofNotebook?: boolean }) {
  const { rows, ofNotebook = false } = props;
  const { run, busy, refusal } = useCommand(props.send);
  const [editing, setEditing] = useState<Schedule | "new" | null>(
    ofNotebook && rows.length === 0 ? "new" : null,
  );
  const old = editing === "new" ? null : editing;

  const controls = ({ name, enabled, editable }: Schedule, edit: () => void) => (
    <>
      <Button disabled={!editable} onClick={edit}>
        Edit
      </Button>
      <Button onClick={() => run("enable", { name, enabled: !enabled })}>
        {enabled ? "Pause" : "Resume"}
      </Button>
      <Button onClick={() => run("fire", { name })}>Fire now</Button>
      <Confirmed label="Remove…" confirm="Remove it" busy={busy} act={() => run("unschedule", { name })} />
    </>
  );

  return (
    <section className="ax-wf-part" aria-label="Schedules">
      <div className="ax-row">
        <strong className="ax-grow">Schedules</strong>
        {!editing && <Button onClick={() => setEditing("new")}>Add a schedule</Button>}
      </div>
      {!props.executing && rows.length > 0 && (
        <div className="ax-notice" data-status="waiting">
          No process executes this home, so nothing fires. Turn on <b>Keep running</b> in JupyterLab, or run{" "}
          <code>axiom-nb serve</code>.
        </div>
      )}
      <Alert message={refusal?.message} />
      {rows.length === 0 && !editing && <span className="ax-muted">No schedule starts it.</span>}
      {rows.map((schedule) => (
        <fieldset key={schedule.name} className="ax-wf-schedule" aria-label={schedule.name}>
          <Summary schedule={schedule} />
          <div className="ax-row">{controls(schedule, () => setEditing(schedule))}</div>
          <StaleNotice kind="schedule" name={schedule.name} file={schedule.stale} send={props.send} />
          <Warnings items={schedule.last_warnings} />
        </fieldset>
      ))}
      {editing && (
        <ScheduleForm
          key={old ? `:${old.name}` : ""}
          {...{ old, ofNotebook }}
          suggestedName={rows.length === 0 ? props.suggestedName : ""}
          close={() => setEditing(null)}
        />
      )}
    </section>
  );
}

function Summary({ schedule }: { schedule: Schedule }) {
  const { last_at, last_outcome, last_run, last_detail } = schedule;
  return (
    <div>
      <div className="ax-row">
        <Link to="firings" args={{ name: schedule.name }}>
          {schedule.name}
        </Link>
        {!schedule.enabled && <Status status="paused" />}
      </div>
      <div className="ax-facts">
        <code>{schedule.cron}</code>
        <span>{schedule.timezone}</span>
        {schedule.next && <span>next {schedule.next}</span>}
      </div>
      {last_at && last_outcome && (
        <div className="ax-muted">
          <Status status={last_outcome} /> <Time iso={last_at} /> {last_detail}{" "}
          {last_run && (
            <Link to="run" args={{ run_id: last_run }}>
              Show the run
            </Link>
          )}
        </div>
      )}
    </div>
  );
}
