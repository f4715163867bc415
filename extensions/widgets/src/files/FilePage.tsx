import type { FileState } from "../generated/widgets/files";
import { fileSize } from "../shared/format";
import { useRequest } from "../shared/host";
import { Alert, Button, Header, Time } from "../shared/parts";
import type { ViewProps } from "../shared/view";
import { Cell, type CellState } from "./cells";
import { Shown } from "./previews";
import { useDownload } from "./reading";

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
          {busy ? "Downloading…" : "Download"}
        </Button>
      </Header>
      <Alert message={problem} />
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it */}
      <div className="ax-file ax-padded" tabIndex={0}>
        {file.preview.cells ? (
          <Notebook cells={file.preview.cells} note={file.preview.note} />
        ) : (
          <Shown key={file.version} preview={file.preview} file={readable} />
        )}
      </div>
    </section>
  );
}

function Notebook({ cells, note }: { cells: CellState[]; note?: string | null }) {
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
