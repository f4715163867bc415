// biome-ignore-all lint/suspicious/noArrayIndexKey: a file's rows and cells have no names, and never move
import { useState } from "react";
import { bytes } from "../shared/format";
import { useRequest } from "../shared/host";
import { Alert, Button, Empty, Header, Time } from "../shared/parts";
import { Narrow, Table } from "../shared/Table";
import type { Request, ViewProps } from "../shared/view";
import { Markdown, type StoredFile } from "./values";

type Content =
  | { kind: "text" | "source" | "error"; text: string }
  | { kind: "markdown"; html: string }
  | { kind: "picture"; url: string }
  | { kind: "table"; columns: string[]; rows: string[][]; total: number }
  | { kind: "notebook"; cells: { count: number | null; parts: Content[] }[]; total: number };

type FileState = StoredFile & { changed_at: string; version: string; preview: Content | null };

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
      <span>{bytes(file.bytes)}</span>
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
      {file.preview ? (
        <div className="ax-file" data-kind={file.preview.kind}>
          <Shown content={file.preview} />
        </div>
      ) : (
        <Empty title="This file cannot be shown here">Download it, or read it in a cell.</Empty>
      )}
    </section>
  );
}

function Shown({ content }: { content: Content }) {
  switch (content.kind) {
    case "markdown":
      return <Markdown html={content.html} />;
    case "picture":
      return <img src={content.url} alt="From the file" />;
    case "table":
      return (
        <>
          <Table columns={content.columns}>
            {content.rows.map((row, index) => (
              <tr key={index}>
                {row.map((cell, column) => (
                  <Narrow key={column}>{cell}</Narrow>
                ))}
              </tr>
            ))}
          </Table>
          <Rest shown={content.rows.length} total={content.total} of="rows" />
        </>
      );
    case "notebook":
      return (
        <>
          {content.cells.map(({ count, parts }, index) => (
            <div key={index} className="ax-cell">
              <code className="ax-muted">{parts[0]?.kind === "source" && `[${count ?? " "}]:`}</code>
              <div className="ax-stack">
                {parts.map((part, position) => (
                  <Shown key={position} content={part} />
                ))}
              </div>
            </div>
          ))}
          <Rest shown={content.cells.length} total={content.total} of="cells" />
        </>
      );
    default:
      return (
        <pre data-kind={content.kind} data-status={content.kind === "error" ? "failed" : undefined}>
          {content.text}
        </pre>
      );
  }
}

function Rest({ shown, total, of }: { shown: number; total: number; of: string }) {
  return shown < total ? (
    <div className="ax-strip ax-muted">
      The first {shown.toLocaleString()} of {total.toLocaleString()} {of}. Download the file for all of them.
    </div>
  ) : null;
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
  const href = URL.createObjectURL(new Blob(chunks, { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name.split("/").at(-1) }).click();
  URL.revokeObjectURL(href);
}
