import { fileSize } from "../shared/format";
import { Link } from "../shared/host";
import "./files.css";

export interface StoredFile {
  name: string;
  /** From the home's folder. */
  path: string;
  bytes: number;
}

/** Indented JSON, and the files and tables in it. */
export interface Value {
  text: string;
  files: StoredFile[];
}

export function FileLink({ name, path }: Pick<StoredFile, "name" | "path">) {
  return (
    <Link to="file" args={{ path, name }}>
      {name}
    </Link>
  );
}

export function Block(props: { name: string; text?: string | null; files?: StoredFile[]; status?: string }) {
  return props.text ? (
    <figure className="ax-block" aria-label={props.name}>
      <figcaption className="ax-muted">{props.name}</figcaption>
      <pre data-status={props.status}>{props.text}</pre>
      {props.files?.map((file) => (
        <div key={`${file.path} ${file.name}`} className="ax-clip">
          <FileLink {...file} /> <span className="ax-muted">{fileSize(file.bytes)}</span>
        </div>
      ))}
    </figure>
  ) : null;
}

export function Markdown({ html }: { html: string }) {
  // biome-ignore lint/security/noDangerouslySetInnerHtml: `markdown_html` in Python has escaped all raw HTML
  return <div className="ax-markdown" dangerouslySetInnerHTML={{ __html: html }} />;
}
