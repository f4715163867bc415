import { type ReactNode, useState } from "react";
import type { NotebookSchedulesState, ScheduleList } from "../generated/widgets/schedules";
import { counted } from "../shared/format";
import { Link } from "../shared/host";
import { useKept } from "../shared/kept";
import { Button, Empty, Header, Pager } from "../shared/parts";
import { StaleNotice } from "../shared/stale";
import type { Send, ViewProps } from "../shared/view";
import { ExecutorWarning, NotebookLink } from "./parts";
import { afterSaving, ScheduleCard } from "./ScheduleCard";
import { fileName, ScheduleForm } from "./ScheduleForm";

/** The dashboard's tab. */
export function SchedulesTab({ state, send }: ViewProps<ScheduleList>) {
  return (
    <Schedules
      {...state}
      send={send}
      header={(add) => (
        <Header title="Schedules" facts={counted(state.total, "schedule")}>
          <Pager page={state} send={send} />
          {add}
        </Header>
      )}
      empty={
        <Empty title="Nothing is scheduled yet">
          Open a notebook and press <b>Schedule</b> in its toolbar, or add a schedule here for a workflow.
        </Empty>
      }
    />
  );
}

/** The panel that the notebook toolbar's button opens. */
export function NotebookSchedules({ state, send }: ViewProps<NotebookSchedulesState>) {
  const { notebook, users } = state;
  return (
    <>
      <Schedules
        {...state.schedules}
        send={send}
        version={state.file_version}
        startsWithForm
        header={(add) => (
          <Header title={`Schedule ${fileName(notebook)}`} facts={<NotebookLink path={notebook} />}>
            {add}
          </Header>
        )}
      />
      {users.length > 0 && (
        <section className="ax-stack ax-padded ax-ruled" aria-label="Other uses">
          {users.map(({ kind, name, stale }) => (
            <div key={`${kind} ${name}`} className="ax-stack">
              <span>
                The {kind}{" "}
                <Link to={kind} args={kind === "workflow" ? { workflow: name } : { name }}>
                  {name}
                </Link>{" "}
                runs this notebook.
              </span>
              <StaleNotice
                kind={kind as "action"}
                name={name}
                file={stale ? fileName(notebook) : null}
                send={afterSaving(notebook, send)}
              />
            </div>
          ))}
        </section>
      )}
    </>
  );
}

interface Props extends ScheduleList {
  send: Send;
  header?: (addButton: ReactNode) => ReactNode;
  empty?: ReactNode;
  version?: string | null;
  /** Whether the form is open while there is no schedule. */
  startsWithForm?: boolean;
}

/** The other end is `Scheduling` in axiom_nb/widgets/schedules.py. */
export function Schedules(props: Props) {
  const { rows, send, header = plainHeader } = props;
  const draftName = `new schedule of ${props.scope}`;
  const [opensAtOnce] = useState(Boolean(props.startsWithForm) && rows.length === 0);
  const [isAdding, setAdding, forget] = useKept(`adding ${draftName}`, false);
  const [wasClosed, setClosed] = useState(false);
  const [outcome, setOutcome] = useState("");
  const hasForm = isAdding || (opensAtOnce && !wasClosed);
  const add = () => {
    setOutcome("");
    setAdding(true);
  };
  return (
    <section className="ax-sc" aria-label="Schedules">
      {header(!hasForm && <Button onClick={add}>Add a schedule</Button>)}
      {(rows.length > 0 || hasForm) && <ExecutorWarning executor={props.executor} home={props.home} />}
      {outcome && (
        <div className="ax-notice" data-status="completed" role="status">
          {outcome}
        </div>
      )}
      {hasForm && (
        <div className="ax-padded">
          <ScheduleForm
            name={null}
            draftName={draftName}
            version={props.version ?? null}
            close={(saved) => {
              forget();
              setClosed(true);
              setOutcome(saved ? `The schedule “${saved.name}” was saved.` : "");
            }}
          />
        </div>
      )}
      {rows.length === 0 &&
        !hasForm &&
        (props.empty ?? <div className="ax-padded ax-muted">No schedule starts it.</div>)}
      {rows.map((schedule) => (
        <ScheduleCard
          key={schedule.name}
          {...{ schedule, send }}
          removed={(name) => setOutcome(`The schedule “${name}” was removed.`)}
        />
      ))}
    </section>
  );
}

const plainHeader = (addButton: ReactNode) => (
  <div className="ax-row ax-padded">
    <strong className="ax-grow">Schedules</strong>
    {addButton}
  </div>
);
