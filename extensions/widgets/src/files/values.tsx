import { useLayoutEffect, useRef } from "react";
import type { StoredFile } from "../generated/widgets/previews/stored_values";
import { fileSize } from "../shared/format";
import { Link, useRequest } from "../shared/host";
import { Missing, Picture } from "./previews";
import type { Readable } from "./reading";
import "./files.css";

export type { StoredFile };

/** Indented JSON, and the files and tables in it. */
export type Value = { text: string; files: StoredFile[] };

/** The other end is `ShowsFiles` in axiom_nb/widgets/files.py. */
export function useReadable(file: StoredFile): Readable {
  const request = useRequest();
  return { ...file, read: (start) => request("read", { path: file.path, start }) };
}

export function FileLink(props: { name: string; path: string; missing?: boolean; title?: string | null }) {
  const { name, path, missing, title } = props;
  return missing ? (
    <span>
      {title ?? name} <Missing />
    </span>
  ) : (
    <Link to="file" args={{ path, name }}>
      {title ?? name}
    </Link>
  );
}

export function FileOfValue({ file }: { file: StoredFile }) {
  const readable = useReadable(file);
  return (
    <>
      <div className="ax-clip">
        <FileLink {...file} /> {!file.missing && <span className="ax-muted">{fileSize(file.bytes)}</span>}
      </div>
      {file.shows_as === "picture" && <Picture file={readable} />}
    </>
  );
}

export function Block(props: { name: string; text?: string | null; files?: StoredFile[]; status?: string }) {
  return props.text ? (
    <figure className="ax-block" aria-label={props.name}>
      <figcaption className="ax-muted">{props.name}</figcaption>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it */}
      <pre data-status={props.status} tabIndex={0}>
        {props.text}
      </pre>
      {props.files?.map((file) => (
        <FileOfValue key={`${file.path} ${file.name}`} file={file} />
      ))}
    </figure>
  ) : null;
}

/** While it grows its end stays in view, unless the reader has scrolled away from that. */
export function Log({ text, growing }: { text: string | null; growing: boolean }) {
  const box = useRef<HTMLPreElement>(null);
  const atEnd = useRef(growing);
  // biome-ignore lint/correctness/useExhaustiveDependencies: it is the new text that matters
  useLayoutEffect(() => {
    if (box.current && atEnd.current) box.current.scrollTop = box.current.scrollHeight;
  }, [text]);
  const note = ({ currentTarget: pre }: { currentTarget: HTMLElement }) => {
    atEnd.current = pre.scrollHeight - pre.scrollTop - pre.clientHeight < 20;
  };
  return text ? (
    <figure className="ax-block" aria-label="Log">
      <figcaption className="ax-muted">Log</figcaption>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it */}
      <pre ref={box} onScroll={note} tabIndex={0}>
        {text}
      </pre>
    </figure>
  ) : null;
}

export function Markdown({ html }: { html: string }) {
  // biome-ignore lint/security/noDangerouslySetInnerHtml: `markdown_html` in Python has escaped all raw HTML
  return <div className="ax-markdown" dangerouslySetInnerHTML={{ __html: html }} />;
}
