import { useState } from "react";
import { Missing, Picture, Shown } from "../files/previews";
import { useDownload } from "../files/reading";
import type { Preview } from "../generated/widgets/previews/attachments";
import { fileSize } from "../shared/format";
import { useRequest } from "../shared/host";
import { Alert, Button } from "../shared/parts";
import type { TaskFile } from "./state";

// Later pictures are loaded only when they are opened.
const PICTURES_AT_ONCE = 20;

export function Files({ taskId, files }: { taskId: string; files: TaskFile[] }) {
  return files.length === 0 ? null : (
    <ul className="ax-attachments" aria-label="Files">
      {files.map((file, index) =>
        file.missing ? (
          <li key={file.name}>
            <span>
              {file.name} <Missing />
            </span>
          </li>
        ) : (
          <FileRow
            key={file.name}
            taskId={taskId}
            attachment={file}
            isPicture={file.shows_as === "picture" && index < PICTURES_AT_ONCE}
          />
        ),
      )}
    </ul>
  );
}

function FileRow({
  taskId,
  attachment,
  isPicture,
}: {
  taskId: string;
  attachment: TaskFile;
  isPicture: boolean;
}) {
  const request = useRequest();
  const which = { task_id: taskId, digest: attachment.digest, name: attachment.name };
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
