import { useState } from "react";
import { Alert, Empty, Form, Header, Pager, Status, Submit, Time, ValueList } from "../shared/parts";
import { useCommand } from "../shared/useCommand";
import type { Page, Send, Values, ViewProps } from "../shared/view";
import "./timeline.css";

interface Entry {
  key: string;
  kind: "run" | "event" | "task" | "comment";
  time: string;
  title: string | null;
  status: string | null;
  actor: string | null;
  text: string | null;
  /** A payload or an answer. */
  values: Values;
}

export type TimelineState = Page<Entry> & {
  subject: { ref: string; title: string; type: string | null; active: boolean; metadata: Values };
};

export function Timeline({ state, send }: ViewProps<TimelineState>) {
  const { subject } = state;
  const facts = (
    <>
      <code>{subject.ref}</code>
      {subject.type && <span>{subject.type}</span>}
    </>
  );
  return (
    <section aria-label="Subject">
      <Header title={subject.title} status={subject.active ? "active" : "idle"} facts={facts}>
        <Pager page={state} send={send} />
      </Header>
      {subject.metadata.length > 0 && (
        <div className="ax-metadata">
          <ValueList values={subject.metadata} />
        </div>
      )}
      <CommentBox send={send} />
      {state.total === 0 ? (
        <Empty title="Nothing has happened yet">
          Emit an event with this ref, start a run on it, or leave a comment.
        </Empty>
      ) : (
        <ol className="ax-timeline" aria-label="Timeline, newest first">
          {state.rows.map((entry) => (
            <TimelineEntry key={entry.key} entry={entry} />
          ))}
        </ol>
      )}
    </section>
  );
}

function TimelineEntry({ entry }: { entry: Entry }) {
  return (
    <li data-kind={entry.kind} data-status={entry.status ?? ""}>
      <span className="ax-kind ax-muted">{entry.kind}</span>
      <div className="ax-entry ax-grow">
        <div className="ax-row">
          {entry.title && <strong className="ax-clip">{entry.title}</strong>}
          {entry.status && <Status status={entry.status} />}
          <span className="ax-grow ax-clip ax-muted">{entry.actor && `by ${entry.actor}`}</span>
          <Time iso={entry.time} />
        </div>
        {entry.text && <div className="ax-entry-text">{entry.text}</div>}
        {entry.values.length > 0 && (
          <details>
            <summary className="ax-clip ax-muted">
              {entry.values.map((pair) => pair.join(": ")).join(", ")}
            </summary>
            <ValueList values={entry.values} />
          </details>
        )}
      </div>
    </li>
  );
}

function CommentBox({ send }: { send: Send }) {
  const [text, setText] = useState("");
  const { run, busy, refusal } = useCommand(send);
  const post = async () => {
    // What was typed while the comment was on its way stays in the box.
    if (text.trim() && (await run("comment", { text }))) setText((now) => now.replace(text, ""));
  };
  return (
    <>
      <Form className="ax-row ax-comment" onSubmit={post}>
        <textarea
          className="ax-input"
          rows={Math.min(text.split("\n").length, 8)}
          aria-label="Comment"
          placeholder="Add a comment"
          value={text}
          onChange={(event) => setText(event.currentTarget.value)}
        />
        <Submit busy={busy || !text.trim()}>Comment</Submit>
      </Form>
      <Alert message={refusal?.message} />
    </>
  );
}
