import { fileSize } from "../shared/format";
import { useRequest } from "../shared/host";
import { Alert, Button, Header, Time } from "../shared/parts";
import type { ViewProps } from "../shared/view";
import { Cell, type CellState } from "./cells";
import { type Preview, Shown } from "./previews";
import { useDownload } from "./reading";
import type { StoredFile } from "./values";

interface NotebookPreview {
  cells: CellState[];
  note: string | null;
}

type FileState = StoredFile & {
  changed_at: string;
  version: string /** The one that is running. */;
  cell: number | null;
  preview: Preview | NotebookPreview;
};

export function FilePage({ state: file }: ViewProps<FileState>) {
  const request = useRequest();
  const readable = { ...file, read: (offset: number) => request("read", { version: file.version, offset }) };
  const { download, busy, problem } = useDownload(readable);
  const facts = (
    <>
      {file.cell && <span>at cell {file.cell}</span>}
      <span>{fileSize(file.bytes)}</span>
      <Time iso={file.changed_at} />
      <span>
        <code className="ax-selectable" title="Its path in the home">
          {file.path}
        </code>
      </span>
    </>
  );
  return (
    <section aria-label="File">
      <Header title={file.name} status={file.cell ? "running" : undefined} facts={facts}>
        <Button disabled={busy} onClick={download}>
          Download
        </Button>
      </Header>
      <Alert message={problem} />
      <div className="ax-file ax-padded">
        {"cells" in file.preview ? (
          <Notebook {...file.preview} />
        ) : (
          <Shown key={file.version} preview={file.preview} file={readable} />
        )}
      </div>
    </section>
  );
}

function Notebook({ cells, note }: NotebookPreview) {
  return (
    <>
      {cells.map((cell, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: a notebook's cells never move here
        <Cell key={index} {...cell} />
      ))}
      {note && <div className="ax-muted">{note}</div>}
    </>
  );
}
