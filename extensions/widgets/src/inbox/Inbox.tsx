import { type KeyboardEvent, useRef, useState } from "react";
import { counted } from "../shared/format";
import { Button, Empty, Header, Pager, Time } from "../shared/parts";
import type { Send, ViewProps } from "../shared/view";
import type { Draft, InboxState, Task } from "./state";
import { TaskPanel } from "./TaskPanel";
import "./inbox.css";

const BLANK: Draft = { answers: new Map(), reason: null };

export function Inbox({ state, send }: ViewProps<InboxState>) {
  const [chosen, choose] = useState<Task | null>(null);
  const [drafts, setDrafts] = useState<Record<string, Draft>>({});
  const section = useRef<HTMLElement>(null);

  // A task with something typed into it stays in view when it leaves the list.
  const listed = state.rows.find((row) => row.id === chosen?.id);
  const unlisted = !listed && chosen && drafts[chosen.id] ? chosen : null;
  const task = listed ?? unlisted ?? state.rows[0];

  const edit = (task: Task, draft: Draft) => {
    choose(task);
    setDrafts((all) => ({ ...all, [task.id]: draft }));
  };
  const finish = (task: Task) => {
    setDrafts(({ [task.id]: _, ...others }) => others);
    section.current?.focus({ preventScroll: true });
  };
  const turn: Send = (...command) => {
    choose(null);
    return send(...command);
  };

  const facts = [counted(state.total, "open task"), ...state.filters].map((fact) => (
    <span key={fact}>{fact}</span>
  ));
  return (
    <section aria-label="Inbox" className="ax-inbox" tabIndex={-1} ref={section}>
      <Header title="Inbox" facts={facts}>
        <Pager page={state} send={turn} />
      </Header>
      {task ? (
        <div className="ax-inbox-panes">
          <TaskList tasks={state.rows} current={task} choose={choose} />
          <div className="ax-grow">
            {unlisted && (
              <div className="ax-notice ax-row" data-status="waiting" role="status">
                <span className="ax-grow">
                  This task has left the list. It may have been answered elsewhere.
                </span>
                <Button onClick={() => finish(task)}>Discard my answer</Button>
              </div>
            )}
            <TaskPanel
              key={task.id}
              task={task}
              draft={drafts[task.id] ?? BLANK}
              onEdit={(draft) => edit(task, draft)}
              onDone={() => finish(task)}
              send={send}
            />
          </div>
        </div>
      ) : (
        <Empty title="Nothing is waiting for an answer">
          Leave this open: a task appears here as soon as a run asks a person.
        </Empty>
      )}
    </section>
  );
}

function TaskList({
  tasks,
  current,
  choose,
}: {
  tasks: Task[];
  current: Task;
  choose: (task: Task) => void;
}) {
  const tabStop = tasks.includes(current) ? current : tasks[0];
  const moveByArrow = (event: KeyboardEvent<HTMLElement>, index: number) => {
    const to = { ArrowDown: index + 1, ArrowUp: index - 1, Home: 0, End: tasks.length - 1 }[event.key] ?? -1;
    const task = tasks[to];
    if (!task) return;
    event.preventDefault();
    choose(task);
    event.currentTarget.parentElement?.querySelectorAll("button")[to]?.focus();
  };
  return (
    <div className="ax-tasks" role="listbox" aria-label="Open tasks, oldest first">
      {tasks.map((task, index) => (
        <button
          key={task.id}
          type="button"
          role="option"
          aria-selected={task === current}
          tabIndex={task === tabStop ? 0 : -1}
          onClick={() => choose(task)}
          onKeyDown={(event) => moveByArrow(event, index)}
        >
          <div className="ax-clip">{task.title}</div>
          <div className="ax-clip ax-facts">
            <span>{task.subject}</span>
            <Time iso={task.created_at} />
          </div>
        </button>
      ))}
    </div>
  );
}
