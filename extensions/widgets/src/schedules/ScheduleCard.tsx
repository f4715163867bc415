import { useState } from "react";
import type { ScheduleSummary } from "../generated/services/read_models/schedules";
import { Link } from "../shared/host";
import { useKept } from "../shared/kept";
import { jupyterLab } from "../shared/lab";
import { Alert, Button, Status } from "../shared/parts";
import { StaleNotice } from "../shared/stale";
import { useCommand } from "../shared/useCommand";
import type { Send } from "../shared/view";
import { Warnings } from "../shared/warnings";
import { Calendar } from "./Calendar";
import { BackfillBar, FiringLink, NotebookLink, Queued, Strip } from "./parts";
import { ScheduleForm } from "./ScheduleForm";

type Panel = "calendar" | "form" | "removal" | null;

/** Sends a command once the notebook's unsaved changes, if it has any, have been saved. */
export const afterSaving =
  (notebook: string | null, send: Send): Send =>
  async (...command) => {
    const message = notebook && (await jupyterLab()?.saveFirst(notebook));
    return message ? { message } : send(...command);
  };

interface Props {
  schedule: ScheduleSummary;
  send: Send;
  /** Tells of an outcome that the card cannot show, because the card has gone. */
  removed: (name: string) => void;
}

export function ScheduleCard({ schedule, send, removed }: Props) {
  const { name, revision, workflow, notebook, status } = schedule;
  const { run, busy, refusal } = useCommand(send);
  const [panel, setPanel] = useKept<Panel>(`panel of schedule ${name}`, null);
  const [outcome, setOutcome] = useState("");
  const last = schedule.recent.at(-1);
  const act = async (done: string, ...command: Parameters<Send>) => {
    setOutcome("");
    if (await run(...command)) setOutcome(done);
  };
  const toggle = (own: Panel, text: string) => (
    <button
      type="button"
      className="ax-button"
      aria-expanded={panel === own}
      onClick={() => {
        setOutcome("");
        setPanel(panel === own ? null : own);
      }}
    >
      {text}
    </button>
  );
  const remove = async () => {
    if (!(await run("schedule_remove", { name, revision }))) return;
    setPanel(null);
    removed(name);
  };
  const paused = status === "paused";

  return (
    <fieldset className="ax-sc-card" aria-label={name}>
      <div className="ax-sc-summary">
        <div>
          <div className="ax-wrap ax-sc-name">
            <Link to="firings" args={{ name }}>
              {name}
            </Link>
            <span data-status={status === "cannot run" ? "failed" : status} className="ax-status">
              {status}
            </span>
          </div>
          <div title={schedule.cron}>
            {schedule.in_words} <span className="ax-muted">({schedule.timezone})</span>
          </div>
          <div className="ax-facts">
            {notebook && <NotebookLink path={notebook} />}
            {workflow && !schedule.is_workflow_removed && (
              <span>
                <Link to="workflow" args={{ workflow }}>
                  workflow {workflow}
                </Link>
              </span>
            )}
            {schedule.next && <span>next {schedule.next}</span>}
          </div>
        </div>
        <Strip name={name} recent={schedule.recent} />
        <div className="ax-wrap ax-sc-controls">
          {/* The second click of a double click would fire it a second time. */}
          <button
            type="button"
            className="ax-button"
            aria-disabled={busy}
            onClick={(event) => event.detail > 1 || act("", "schedule_fire", { name })}
          >
            Fire now
          </button>
          {toggle("calendar", "Calendar")}
          {toggle("form", "Edit")}
          <button
            type="button"
            className="ax-button ax-sc-pause"
            onClick={(event) => event.detail > 1 || act("", "schedule_pause", { name, paused: !paused })}
          >
            {paused ? "Resume" : "Pause"}
          </button>
          {toggle("removal", "Remove…")}
        </div>
      </div>
      <Alert message={refusal?.message} />
      {outcome && <div role="status">{outcome}</div>}
      {schedule.fault && (
        <div className="ax-notice" data-status={status === "cannot run" ? "failed" : "waiting"}>
          {schedule.fault}
        </div>
      )}
      <div className="ax-muted">
        {schedule.report_to && `Mails its report to ${schedule.report_to}. `}
        {schedule.told.length > 0
          ? `Tells ${schedule.told.join(", ")} if it fails.`
          : "Nobody is told if it fails."}
      </div>
      {last && (
        <div className="ax-row ax-sc-last">
          <Status status={last.outcome} />
          <FiringLink name={name} firing={last}>
            {last.local_time}
          </FiringLink>
          <span className="ax-clip ax-grow" title={schedule.last_detail ?? undefined}>
            {schedule.last_detail}
          </span>
        </div>
      )}
      <Queued
        ranges={schedule.queued}
        busy={busy}
        cancel={() => act("The queued firings were cancelled.", "schedule_cancel_queued", { name })}
      />
      {schedule.backfills.map((backfill) => (
        <BackfillBar
          key={backfill.progress.id}
          {...{ backfill, busy }}
          cancel={() => act("", "schedule_cancel_backfill", { id: backfill.progress.id })}
        />
      ))}
      <Warnings items={schedule.last_warnings} />
      <StaleNotice
        kind="schedule"
        name={name}
        file={schedule.stale}
        send={afterSaving(notebook, () => send("schedule_store_notebook", { name }))}
      />
      {panel === "calendar" && <Calendar schedule={schedule} />}
      {panel === "form" && (
        <ScheduleForm
          name={name}
          draftName={`draft of schedule ${name}`}
          version={`${revision} ${schedule.file_version}`}
          close={(saved) => {
            setPanel(null);
            setOutcome(saved ? "The changes were saved." : "");
          }}
        />
      )}
      {panel === "removal" && (
        <div className="ax-notice ax-wrap ax-appearing ax-sc-warning" data-status="waiting" role="alert">
          <span className="ax-grow">
            “{name}” will not fire again{schedule.queued.length > 0 && ", and its queued firings are dropped"}
            {schedule.backfills.some(({ progress }) => !progress.ended_at) &&
              ", and its backfills are cancelled"}
            . Its past firings stay
            {workflow && !schedule.is_workflow_removed && `, and so does the workflow “${workflow}”`}.
          </span>
          <Button tone="danger" disabled={busy} onClick={remove}>
            Remove this schedule
          </Button>
          <Button onClick={() => setPanel(null)}>Keep it</Button>
        </div>
      )}
    </fieldset>
  );
}
