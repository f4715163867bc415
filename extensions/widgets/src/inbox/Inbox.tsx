import { useLayoutEffect, useRef, useState } from "react";
import { counted } from "../shared/format";
import { Button, Empty, Header, Pager } from "../shared/parts";
import type { Send, ViewProps } from "../shared/view";
import { Actions } from "./Actions";
import type { Draft, InboxState, Task } from "./state";
import { TaskList } from "./TaskList";
import { TaskPanel } from "./TaskPanel";
import "./inbox.css";

const BLANK: Draft = { answers: new Map(), reason: null };

interface Notice {
  words: string;
  status: "completed" | "waiting";
  /** The task that was just answered here. */
  answered?: string;
}

export function Inbox({ state, send }: ViewProps<InboxState>) {
  const { rows } = state;
  const [chosen, choose] = useState(rows.find((row) => row.id === state.linked));
  const [drafts, setDrafts] = useState<Record<string, Draft>>({});
  const [sending, setSending] = useState(false);
  const [notice, setNotice] = useState<Notice | null>(
    state.linked && !chosen
      ? { words: "The task that this link is for is no longer waiting for you.", status: "waiting" }
      : null,
  );
  const section = useRef<HTMLElement>(null);

  // A task that leaves the list stays in view if something was typed into it, or if another would take
  // its place and so get the click that was meant for it.
  const listed = rows.find((row) => row.id === chosen?.id);
  const stays = chosen && chosen.id !== notice?.answered && (drafts[chosen.id] || rows.length > 0);
  const task = listed ?? (stays ? chosen : rows[0]);
  const hasLeft = task && !rows.includes(task) && !sending;
  useLayoutEffect(() => choose(task), [task]);

  const command: Send = async (...given) => {
    setSending(true);
    return send(...given).finally(() => setSending(false));
  };
  const show = (task?: Task) => {
    choose(task);
    setNotice(null);
  };
  const turn: Send = (...given) => command(...given).finally(() => show());
  const leave = (task: Task, verb?: string) => {
    setDrafts(({ [task.id]: _, ...others }) => others);
    if (verb) setNotice({ words: `You ${verb} “${task.title}”.`, status: "completed", answered: task.id });
    else show();
    section.current?.focus({ preventScroll: true });
    section.current?.firstElementChild?.scrollIntoView({ block: "nearest" });
  };

  const facts = [counted(state.total, "open task"), ...state.filters].map((fact) => (
    <span key={fact}>{fact}</span>
  ));
  return (
    <section aria-label="Inbox" className="ax-inbox" tabIndex={-1} ref={section}>
      <Header title="Inbox" facts={facts}>
        <Pager page={state} send={turn} />
      </Header>
      <div role="status">
        {notice && (
          <div className="ax-notice" data-status={notice.status}>
            {notice.words}
          </div>
        )}
      </div>
      {task ? (
        <div className="ax-inbox-panes">
          <TaskList tasks={rows} current={task} viewer={state} choose={show} />
          <div className="ax-grow">
            {hasLeft && (
              <div className="ax-notice ax-row" data-status="waiting" role="status">
                <span className="ax-grow">
                  This task has left the list. It may have been answered elsewhere.
                </span>
                <Button onClick={() => leave(task)}>
                  {drafts[task.id] ? "Discard my answer" : "Show the next"}
                </Button>
              </div>
            )}
            <TaskPanel key={task.id} task={task}>
              <Actions
                task={task}
                viewer={state}
                draft={drafts[task.id] ?? BLANK}
                onEdit={(draft) => setDrafts((all) => ({ ...all, [task.id]: draft }))}
                onDone={(verb) => leave(task, verb)}
                send={command}
              />
            </TaskPanel>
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
