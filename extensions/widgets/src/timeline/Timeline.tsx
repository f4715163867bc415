import { FileLink, Markdown } from "../files/values";
import type {
  EntriesState,
  TimelineEntry as Entry,
  ReportsState,
  WorkspaceState,
} from "../generated/widgets/timeline";
import { counted, fileSize } from "../shared/format";
import { Link } from "../shared/host";
import { useKept } from "../shared/kept";
import { Alert, Empty, Form, Header, Pager, Status, Submit, Tabs, Time, ValueList } from "../shared/parts";
import { Table, When, Wide } from "../shared/Table";
import { useCommand } from "../shared/useCommand";
import type { Send, ViewProps } from "../shared/view";
import { Reports } from "./Reports";
import "./timeline.css";

type TimelineState = EntriesState | ReportsState | WorkspaceState;

export function Timeline({ state, send }: ViewProps<TimelineState>) {
  const { subject } = state;
  const facts = (
    <>
      {subject.ref !== subject.title && <code>{subject.ref}</code>}
      {subject.type && <span>{subject.type}</span>}
      {subject.repository && <span>{subject.repository}</span>}
      <span>
        <Link to="runs" args={{ subject: subject.ref }}>
          {counted(subject.runs, "run")}
        </Link>
      </span>
    </>
  );
  const parts = [
    { kind: "timeline", label: "Timeline" },
    { kind: "reports", label: "Reports", badge: subject.reports },
    { kind: "thread", label: "Comments", badge: subject.comments },
    { kind: "files", label: "Files" },
  ];
  return (
    <section aria-label="Subject">
      <Header title={subject.title} status={subject.active ? "active" : "idle"} facts={facts}>
        <Pager page={state} send={send} />
      </Header>
      {(subject.body_html || subject.metadata.length > 0) && (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
        <div className="ax-metadata ax-stack" tabIndex={0}>
          {subject.body_html && <Markdown html={subject.body_html} />}
          <ValueList values={subject.metadata} />
        </div>
      )}
      <Tabs label="Parts" tabs={parts} current={state.part} choose={(part) => send("show", { part })} />
      <div hidden={state.part === "files" || state.part === "reports"}>
        <CommentBox subject={subject.ref} send={send} />
      </div>
      {state.part === "files" ? (
        <Workspace {...state} />
      ) : state.part === "reports" ? (
        <Reports {...state} />
      ) : (
        <Entries {...state} />
      )}
    </section>
  );
}

function Entries({ rows, part }: { rows: Entry[]; part: string }) {
  if (rows.length > 0) {
    return (
      // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
      <ol className="ax-timeline" aria-label="Timeline, newest first" tabIndex={0}>
        {rows.map((entry) => (
          <TimelineEntry key={entry.key} entry={entry} />
        ))}
      </ol>
    );
  }
  return part === "thread" ? (
    <Empty title="No comments">Leave the first one above.</Empty>
  ) : (
    <Empty title="Nothing has happened yet">
      This subject's events, runs, answers and comments will appear here.
    </Empty>
  );
}

function Workspace({ rows, partial }: WorkspaceState) {
  return rows.length === 0 ? (
    <Empty title="The workspace is empty">
      Files appear here when a step writes to this subject's workspace folder.
    </Empty>
  ) : (
    <>
      <Table columns={["File", "Size", "Changed"]}>
        {rows.map((file) => (
          <tr key={file.path}>
            <Wide>
              <FileLink {...file} />
            </Wide>
            <td className="ax-muted">{fileSize(file.bytes)}</td>
            <When iso={file.changed_at} />
          </tr>
        ))}
      </Table>
      {partial && <div className="ax-strip ax-muted">Only the files nearest its top are listed.</div>}
    </>
  );
}

function TimelineEntry({ entry }: { entry: Entry }) {
  return (
    <li data-kind={entry.kind} data-status={entry.status ?? ""}>
      <span className="ax-kind ax-muted">{entry.kind}</span>
      <div className="ax-entry ax-grow">
        <div className="ax-row ax-entry-head">
          {entry.title && (
            <strong className="ax-clip">
              {entry.file ? (
                <FileLink {...entry.file} title={entry.title} />
              ) : entry.task_id ? (
                <Link to="inbox" args={{ task: entry.task_id }}>
                  {entry.title}
                </Link>
              ) : entry.run_id ? (
                <Link to="run" args={{ run_id: entry.run_id }}>
                  {entry.title}
                </Link>
              ) : (
                <Link to="event" args={{ n: entry.event }}>
                  {entry.title}
                </Link>
              )}
            </strong>
          )}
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

function CommentBox({ subject, send }: { subject: string; send: Send }) {
  const [text, setText] = useKept(`comment on ${subject}`, "");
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
