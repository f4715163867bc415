// biome-ignore-all lint/suspicious/noArrayIndexKey: a notebook's cells and outputs never move here
import { useState } from "react";
import { type Preview, Shown, save } from "../inbox/Files";
import { fileSize } from "../shared/format";
import { useRequest } from "../shared/host";
import { Alert, Button, Header, Time } from "../shared/parts";
import type { Request, ViewProps } from "../shared/view";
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
  const [busy, setBusy] = useState(false);
  const [refusal, setRefusal] = useState<string>();
  const start = async () => {
    setBusy(true);
    setRefusal(await download(file, request));
    setBusy(false);
  };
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
        <Button disabled={busy} onClick={start}>
          Download
        </Button>
      </Header>
      <Alert message={refusal} />
      <div className="ax-file ax-padded">
        {"cells" in file.preview ? (
          <Notebook {...file.preview} />
        ) : (
          <Shown preview={file.preview} name={file.name} />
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

/** Resolves to why it failed, if it did. */
async function download({ name, version }: FileState, request: Request) {
  const chunks: Blob[] = [];
  for (let offset = 0; ; ) {
    const { refusal, result } = await request("read", { version, offset });
    if (refusal) return refusal.message;
    if (!result) break;
    const text = atob(result as string);
    chunks.push(new Blob([new Uint8Array(text.length).map((_, index) => text.charCodeAt(index))]));
    offset += text.length;
  }
  save(new Blob(chunks), name.slice(name.lastIndexOf("/") + 1));
}
