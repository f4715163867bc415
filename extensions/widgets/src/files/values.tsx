import { fileSize } from "../shared/format";
import { Link, useRequest } from "../shared/host";
import { type Listed, Missing, Picture } from "./previews";
import type { Readable } from "./reading";
import "./files.css";

export interface StoredFile extends Listed {
  /** From the home's folder. */
  path: string;
}

/** Indented JSON, and the files and tables in it. */
export interface Value {
  text: string;
  files: StoredFile[];
}

/** The other end is `ShowsFiles` in axiom_nb/widgets/files.py. */
export function useReadable(file: StoredFile): Readable {
  const request = useRequest();
  return { ...file, read: (start) => request("read", { path: file.path, start }) };
}

export function FileLink({ name, path, missing, title }: StoredFile & { title?: string | null }) {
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

function FileOfValue({ file }: { file: StoredFile }) {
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
      <pre data-status={props.status}>{props.text}</pre>
      {props.files?.map((file) => (
        <FileOfValue key={`${file.path} ${file.name}`} file={file} />
      ))}
    </figure>
  ) : null;
}

export function Markdown({ html }: { html: string }) {
  // biome-ignore lint/security/noDangerouslySetInnerHtml: `markdown_html` in Python has escaped all raw HTML
  return <div className="ax-markdown" dangerouslySetInnerHTML={{ __html: html }} />;
}
