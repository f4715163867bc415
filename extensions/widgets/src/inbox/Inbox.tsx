import { useEffect, useRef, useState } from "react";
import { Chip, Search, Select, Toggle } from "../shared/controls";
import { counted } from "../shared/format";
import { Button, Empty, Header, Pager } from "../shared/parts";
import type { Send, ViewProps } from "../shared/view";
import { canAnswer, type InboxState, type Task } from "./state";
import { TaskList } from "./TaskList";
import { TaskPanel } from "./TaskPanel";
import "./inbox.css";

export function Inbox({ state, send }: ViewProps<InboxState>) {
  // A narrow screen has room for the list or for one task.
  const [isReading, setReading] = useState(state.linked ? !state.at_list : state.total < 2);
  const { id, task, isUnavailable, choose } = useChosenTask(state, send, !isReading);
  const pane = useRef<HTMLDivElement>(null);
  const section = useRef<HTMLElement>(null);
  const moveFocus = (find: () => HTMLElement | null | undefined) =>
    setTimeout(() => {
      find()?.focus({ preventScroll: true });
      find()?.firstElementChild?.scrollIntoView({ block: "nearest" });
    });
  const open = (id: string) => {
    choose(id);
    setReading(true);
    moveFocus(() => pane.current?.querySelector("article"));
  };
  const showList = () => {
    setReading(false);
    moveFocus(
      () => section.current?.querySelector<HTMLElement>("[role=option][tabindex='0']") ?? section.current,
    );
  };

  const facts = [counted(state.open, "open task"), ...state.viewer].map((fact) => (
    <span key={fact}>{fact}</span>
  ));
  const onward = <Onward state={state} task={task} open={open} />;
  return (
    <section
      aria-label="Inbox"
      className="ax-inbox"
      data-reading={isReading && !!id}
      tabIndex={-1}
      ref={section}
    >
      <Header title="Inbox" facts={facts}>
        <Pager page={state} send={send} />
      </Header>
      <Filters state={state} send={send} />
      <div className="ax-inbox-panes">
        {state.rows.length > 0 ? (
          <TaskList state={state} current={id} choose={choose} open={open} />
        ) : (
          <div className="ax-tasks">
            <NoTasks state={state} />
          </div>
        )}
        {id && (
          // Without the key the pane is made anew when the list empties, and loses the keyboard's focus.
          <div key="pane" className="ax-grow ax-task-pane" ref={pane}>
            <button type="button" className="ax-link ax-to-list" onClick={showList}>
              ‹ All tasks
            </button>
            {task && <TaskPanel key={task.id} task={task} viewer={state} send={send} onward={onward} />}
            {isUnavailable && (
              <article className="ax-task" tabIndex={-1}>
                <div className="ax-outcome" data-status="waiting" role="status">
                  This task is not in your inbox. It may have been passed to someone else, or removed.
                </div>
                <div className="ax-row ax-actions ax-appearing">{onward}</div>
              </article>
            )}
          </div>
        )}
      </div>
    </section>
  );
}

/**
 * The task in view. Only the user changes it: it stays when it is answered, moves to another page or is filtered
 * out. The other end is asked to hold it, and then reports on it wherever it is.
 */
function useChosenTask(state: InboxState, send: Send, atList: boolean) {
  const chosen = useRef<string | undefined>(state.linked ?? undefined);
  const [, redraw] = useState({});
  chosen.current ??= (state.rows.find((row) => canAnswer(row, state)) ?? state.rows[0])?.id;
  const id = chosen.current;
  const isHeld = id !== undefined && state.held.includes(id);
  const found = [...state.rows, ...state.others].find((task) => task.id === id);
  const lastSeen = useRef(found);
  if (found || isHeld || lastSeen.current?.id !== id) lastSeen.current = found;

  // A request to hold can be lost with its connection, so each state that lacks the task leads to another.
  const stateWithoutTask = isHeld ? null : state;
  // biome-ignore lint/correctness/useExhaustiveDependencies: another output may hold a task of its own
  useEffect(() => {
    const isKnown = isHeld && id === state.linked && atList === state.at_list;
    if (id && !isKnown) send("hold", { task_id: id, at_list: atList });
  }, [id, stateWithoutTask, atList]);
  const choose = (id: string) => {
    chosen.current = id;
    redraw({});
  };
  return { id, task: lastSeen.current, isUnavailable: isHeld && !found, choose };
}

function Onward({ state, task, open }: { state: InboxState; task?: Task; open: (id: string) => void }) {
  const again = task?.asked_again;
  if (again) return <Button onClick={() => open(again)}>Correct the answer</Button>;
  const next = state.rows.find((row) => row.id !== task?.id && canAnswer(row, state));
  if (next) return <Button onClick={() => open(next.id)}>Open the next task</Button>;
  const isLast = state.open <= (task && !task.ended_at ? 1 : 0);
  return isLast ? <span className="ax-muted">Nothing else is waiting for you.</span> : null;
}

function Filters({ state: { filters, workflows }, send }: ViewProps<InboxState>) {
  const filter = (changes: Partial<InboxState["filters"]>) => send("filter", changes);
  const only = (show: "claimed" | "ended", label: string) => (
    <Toggle on={filters.show === show} toggle={() => filter({ show: filters.show === show ? "open" : show })}>
      {label}
    </Toggle>
  );
  return (
    <div className="ax-filters ax-wrap">
      <Search label="Search tasks" value={filters.search} search={(search) => filter({ search })} />
      {(workflows.length > 1 || filters.workflow) && (
        <Select
          label="Workflow"
          none="All workflows"
          value={filters.workflow}
          options={workflows}
          choose={(workflow) => filter({ workflow })}
        />
      )}
      {only("claimed", "Claimed by me")}
      {only("ended", "Finished")}
      {filters.run && <Chip text={`run ${filters.run.slice(0, 8)}`} remove={() => filter({ run: "" })} />}
    </div>
  );
}

function NoTasks({ state: { filters } }: { state: InboxState }) {
  if (filters.search || filters.workflow || filters.run) {
    return <Empty title="No task matches">Clear the search or a filter to see more.</Empty>;
  }
  if (filters.show === "claimed") {
    return <Empty title="You have claimed no task">Claim a task to keep others from answering it.</Empty>;
  }
  if (filters.show === "ended") {
    return <Empty title="No finished tasks">A task is listed here once it has been answered.</Empty>;
  }
  return (
    <Empty title="Nothing is waiting for an answer">
      Leave this open: a task appears here as soon as a run asks a person.
    </Empty>
  );
}
