import { useState } from "react";
import { Missing, Picture, type Preview, Shown } from "../files/previews";
import { useDownload } from "../files/reading";
import { fileSize } from "../shared/format";
import { useRequest } from "../shared/host";
import { Alert, Button } from "../shared/parts";
import type { Attachment, Task } from "./state";

export function Files({ task }: { task: Task }) {
  return task.files.length === 0 ? null : (
    <ul className="ax-attachments" aria-label="Files">
      {task.files.map((file) =>
        file.missing ? (
          <li key={file.digest}>
            <span>
              {file.name} <Missing />
            </span>
          </li>
        ) : (
          <FileRow key={file.digest} task={task} attachment={file} />
        ),
      )}
      {task.more_files > 0 && <li className="ax-muted">and {task.more_files.toLocaleString()} more</li>}
    </ul>
  );
}

function FileRow({ task, attachment }: { task: Task; attachment: Attachment }) {
  const request = useRequest();
  const which = { task_id: task.id, digest: attachment.digest };
  const file = { ...attachment, read: (start: number) => request("read", { ...which, start }) };
  const [preview, setPreview] = useState<Preview | null>(null);
  const [opening, setOpening] = useState(false);
  const [refusal, setRefusal] = useState<string>();
  const { download, busy, problem } = useDownload(file);
  const toggle = async () => {
    if (preview) return setPreview(null);
    setOpening(true);
    const { refusal, result } = await request("preview", which);
    setOpening(false);
    setRefusal(refusal?.message);
    setPreview(result as Preview | null);
  };
  const isPicture = file.shows_as === "picture";
  return (
    <li>
      <div className="ax-row">
        <span className="ax-grow">
          {file.name} <span className="ax-muted ax-clip">{fileSize(file.bytes)}</span>
        </span>
        {!isPicture && <Button onClick={toggle}>{preview ? "Close" : opening ? "Opening…" : "Open"}</Button>}
        <Button onClick={download}>{busy ? "Downloading…" : "Download"}</Button>
      </div>
      <Alert message={refusal ?? problem} />
      {isPicture && <Picture file={file} />}
      {preview && <Shown preview={preview} file={file} />}
    </li>
  );
}
