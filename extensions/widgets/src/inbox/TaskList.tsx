import { type KeyboardEvent, useRef } from "react";
import { Time } from "../shared/parts";
import { standing } from "./Outcome";
import { approvals, type InboxState, ownVote, type Task, type Viewer } from "./state";

interface Props {
  state: InboxState;
  /** The id of the task in view, which need not be in the list. */
  current: string | undefined;
  /** Shows a task, and leaves the keyboard in the list. */
  choose: (id: string) => void;
  /** Shows a task, and moves the keyboard to it. */
  open: (id: string) => void;
}

export function TaskList({ state, current, choose, open }: Props) {
  const tasks = state.rows;
  const list = useRef<HTMLDivElement>(null);
  const tabStop = tasks.find((task) => task.id === current) ?? tasks[0];
  const moveByArrow = (event: KeyboardEvent<HTMLElement>, index: number) => {
    const to = { ArrowDown: index + 1, ArrowUp: index - 1, Home: 0, End: tasks.length - 1 }[event.key] ?? -1;
    const task = tasks[to];
    if (!task) return;
    event.preventDefault();
    choose(task.id);
    list.current?.querySelectorAll("button")[to]?.focus();
  };
  const label = state.filters.show === "ended" ? "Finished tasks, newest first" : "Open tasks, oldest first";
  return (
    <div className="ax-tasks" role="listbox" aria-label={label} ref={list}>
      {tasks.map((task, index) => (
        <button
          key={task.id}
          type="button"
          role="option"
          aria-selected={task.id === current}
          tabIndex={task === tabStop ? 0 : -1}
          onClick={() => open(task.id)}
          onKeyDown={(event) => moveByArrow(event, index)}
        >
          <div className="ax-row">
            <span className="ax-clip ax-grow ax-task-title">{task.title}</span>
            <Tag task={task} viewer={state} />
          </div>
          <div className="ax-row ax-muted">
            <span className="ax-clip ax-grow">{task.subject}</span>
            <span>
              {task.due_at && !task.ended_at && "due "}
              <Time iso={task.ended_at ?? task.due_at ?? task.created_at} />
            </span>
          </div>
        </button>
      ))}
    </div>
  );
}

function Tag({ task, viewer }: { task: Task; viewer: Viewer }) {
  const [word, status] = tagOf(task, viewer);
  return word ? (
    <span className="ax-status" data-status={status}>
      {word}
    </span>
  ) : null;
}

function tagOf(task: Task, viewer: Viewer): [word: string | null, status: string] {
  if (task.ended_at) return standing(task);
  if (ownVote(task, viewer)) return ["voted", ""];
  if (task.quorum) return [`${approvals(task)} of ${task.quorum.required}`, ""];
  if (task.assignee) return task.assignee === viewer.me ? ["yours", "active"] : ["claimed", ""];
  return [task.priority, task.priority === "urgent" || task.priority === "high" ? "waiting" : ""];
}
