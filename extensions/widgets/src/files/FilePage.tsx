// biome-ignore-all lint/suspicious/noArrayIndexKey: a notebook's cells and outputs never move here
import { fileSize } from "../shared/format";
import { useRequest } from "../shared/host";
import { Alert, Button, Header, Time } from "../shared/parts";
import type { ViewProps } from "../shared/view";
import { type Preview, Shown } from "./previews";
import { useDownload } from "./reading";
import { Markdown, type StoredFile } from "./values";

type CellPart =
  | { kind: "text" | "source" | "error"; text: string }
  | { kind: "markdown"; html: string }
  | { kind: "picture"; url: string };

interface NotebookPreview {
  cells: { count: number | null; parts: CellPart[] }[];
  note: string | null;
}

type FileState = StoredFile & { changed_at: string; version: string; preview: Preview | NotebookPreview };

export function FilePage({ state: file }: ViewProps<FileState>) {
  const request = useRequest();
  const readable = { ...file, read: (offset: number) => request("read", { version: file.version, offset }) };
  const { download, busy, problem } = useDownload(readable);
  const facts = (
    <>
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
      <Header title={file.name} facts={facts}>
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
      {cells.map(({ count, parts }, index) => (
        <div key={index} className="ax-cell">
          <code className="ax-muted">{parts[0]?.kind === "source" && `[${count ?? " "}]:`}</code>
          <div className="ax-stack">
            {parts.map((part, position) => (
              <Part key={position} part={part} />
            ))}
          </div>
        </div>
      ))}
      {note && <div className="ax-muted">{note}</div>}
    </>
  );
}

function Part({ part }: { part: CellPart }) {
  if (part.kind === "markdown") return <Markdown html={part.html} />;
  if (part.kind === "picture") return <img src={part.url} alt="The cell's output" />;
  return (
    <pre data-kind={part.kind} data-status={part.kind === "error" ? "failed" : undefined}>
      {part.text}
    </pre>
  );
}
