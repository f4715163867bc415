import { useEffect, useState } from "react";
import type { Reply } from "../shared/view";

/** Asks for the part of a file that begins there. */
export type Read = (start: number) => Promise<Reply>;

/** A file, and the means to read it. */
export interface Readable {
  name: string;
  bytes: number;
  read: Read;
}

/** Rejects with the cause, if a part is refused. */
async function whole({ name, bytes, read }: Readable) {
  let content = new Blob();
  while (content.size < bytes) {
    const { refusal, result } = await read(content.size);
    if (refusal || !result) throw Error(refusal?.message ?? `${name} has changed. Try again.`);
    // A kernel sends parts in base64. The page's server sends the whole file as it is.
    content = new Blob([content, result instanceof Blob ? result : decoded(`${result}`)]);
  }
  return content;
}

function decoded(base64: string) {
  const text = atob(base64);
  return new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
}

/** Reads the file once. A component that uses this is keyed by its file. */
export function useContent(file: Readable, convert: (content: Blob) => Promise<string>) {
  const [loaded, setLoaded] = useState<{ content?: string; problem?: string }>({});
  // biome-ignore lint/correctness/useExhaustiveDependencies: a stored file never changes
  useEffect(() => {
    whole(file)
      .then(convert)
      .then(
        (content) => setLoaded({ content }),
        (error) => setLoaded({ problem: error.message }),
      );
  }, []);
  return loaded;
}

export function useDownload(file: Readable) {
  const [busy, setBusy] = useState(false);
  const [problem, setProblem] = useState<string>();
  const download = async () => {
    if (busy) return;
    setBusy(true);
    setProblem(undefined);
    await whole(file).then(
      (content) => save(content, file.name.slice(file.name.lastIndexOf("/") + 1)),
      (error) => setProblem(error.message),
    );
    setBusy(false);
  };
  return { download, busy, problem };
}

/** With this type no browser renders the file, so a script in it never runs as this page. */
function save(content: Blob, name: string) {
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
