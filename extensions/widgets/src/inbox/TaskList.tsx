import { type KeyboardEvent, useEffect, useRef } from "react";
import { Time } from "../shared/parts";
import { approvals, ownVote, type Task, type Viewer } from "./state";

interface Props {
  tasks: Task[];
  current: Task;
  viewer: Viewer;
  choose: (task: Task) => void;
}

export function TaskList({ tasks, current, viewer, choose }: Props) {
  const list = useRef<HTMLDivElement>(null);
  const tabStop = tasks.includes(current) ? current : tasks[0];
  const moveByArrow = (event: KeyboardEvent<HTMLElement>, index: number) => {
    const to = { ArrowDown: index + 1, ArrowUp: index - 1, Home: 0, End: tasks.length - 1 }[event.key] ?? -1;
    const task = tasks[to];
    if (!task) return;
    event.preventDefault();
    choose(task);
    list.current?.querySelectorAll("button")[to]?.focus();
  };

  // On a narrow screen the list scrolls, and a link may lead to its end. Only the list is moved.
  useEffect(() => {
    const row = list.current?.querySelector<HTMLElement>("[aria-selected=true]");
    if (row) list.current?.scrollTo({ top: row.offsetTop });
  }, []);

  return (
    <div className="ax-tasks" role="listbox" aria-label="Open tasks, oldest first" ref={list}>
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
          <div className="ax-row">
            <span className="ax-clip ax-grow">{task.title}</span>
            <span className="ax-muted ax-clip ax-standing">{standing(task, viewer)}</span>
          </div>
          <div className="ax-clip ax-facts">
            <span>{task.subject}</span>
            <span>
              {task.due_at && "due "}
              <Time iso={task.due_at ?? task.created_at} />
            </span>
          </div>
        </button>
      ))}
    </div>
  );
}

function standing(task: Task, viewer: Viewer) {
  if (ownVote(task, viewer)) return "voted";
  if (task.quorum) return `${approvals(task)} of ${task.quorum.required}`;
  if (task.assignee) return task.assignee === viewer.me ? "yours" : "claimed";
  return task.priority;
}
