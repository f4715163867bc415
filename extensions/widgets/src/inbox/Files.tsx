import { useState } from "react";
import { fileSize } from "../shared/format";
import { useRequest } from "../shared/host";
import { Alert, Button } from "../shared/parts";
import type { Attachment, Task } from "./state";

/** From `Attachment.preview` in axiom_nb/widgets/attachments.py. */
export interface Preview {
  image?: string;
  text?: string;
  table?: { columns: string[]; rows: string[][] };
  note?: string | null;
}

export function Files({ task }: { task: Task }) {
  return task.files.length === 0 ? null : (
    <ul className="ax-attachments" aria-label="Files">
      {task.files.map((file) => (
        <FileRow key={file.digest} task={task} file={file} />
      ))}
      {task.more_files > 0 && <li className="ax-muted">and {task.more_files.toLocaleString()} more</li>}
    </ul>
  );
}

function FileRow({ task, file }: { task: Task; file: Attachment }) {
  const request = useRequest();
  const [preview, setPreview] = useState<Preview | null>(null);
  const [problem, setProblem] = useState<string>();
  const [saving, setSaving] = useState(false);

  const ask = async (command: string, more = {}) => {
    const { refusal, result } = await request(command, { task_id: task.id, digest: file.digest, ...more });
    setProblem(refusal?.message);
    return refusal ? null : result;
  };
  const toggle = async () => setPreview(preview ? null : ((await ask("preview")) as Preview | null));
  const download = async () => {
    if (saving) return;
    setSaving(true);
    let content = new Blob();
    while (content.size < file.bytes) {
      const part = await ask("read", { start: content.size });
      if (!part) break;
      // A kernel sends parts in base64. The page's server sends the whole file as it is.
      const bytes = part instanceof Blob ? part : Uint8Array.from(atob(`${part}`), (c) => c.charCodeAt(0));
      content = new Blob([content, bytes]);
    }
    if (content.size >= file.bytes) save(content, file.name);
    setSaving(false);
  };
  return (
    <li>
      <div className="ax-row">
        <span className="ax-grow">
          {file.name} <span className="ax-muted ax-clip">{fileSize(file.bytes)}</span>
        </span>
        <Button onClick={toggle}>{preview ? "Close" : "Open"}</Button>
        <Button onClick={download}>{saving ? "Downloading…" : "Download"}</Button>
      </div>
      <Alert message={problem} />
      {preview && <Shown preview={preview} name={file.name} />}
    </li>
  );
}

export function Shown({ preview: { image, text, table, note }, name }: { preview: Preview; name: string }) {
  return (
    <>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it */}
      <section className="ax-attachment" aria-label={name} tabIndex={0}>
        {image && <img src={image} alt={name} />}
        {text && <pre>{text}</pre>}
        {table && (
          <table className="ax-table">
            <thead>{cells("th", table.columns, 0)}</thead>
            <tbody>{table.rows.map((row, index) => cells("td", row, index))}</tbody>
          </table>
        )}
      </section>
      {note && <div className="ax-muted">{note}</div>}
    </>
  );
}

const cells = (Cell: "th" | "td", texts: string[], key: number) => (
  <tr key={key}>
    {[...texts.entries()].map(([column, text]) => (
      <Cell key={column}>{text}</Cell>
    ))}
  </tr>
);

/** With this type no browser renders the file, so a script in it never runs as this page. */
export function save(content: Blob, name: string) {
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
