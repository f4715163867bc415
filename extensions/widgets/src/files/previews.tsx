import type { Preview } from "../generated/widgets/previews/attachments";
import { Alert } from "../shared/parts";
import { Report } from "./Report";
import { type Readable, useContent } from "./reading";
import "./files.css";

export function Shown({ preview, file }: { preview: Preview; file: Readable }) {
  const { image, text, table, report, note } = preview;
  if (report) return <Report file={file} />;
  return (
    <>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it */}
      <section className="ax-attachment" aria-label={file.name} tabIndex={0}>
        {image && <img src={image} alt={file.name} />}
        {text && <pre>{text}</pre>}
        {table && (
          <table className="ax-table">
            <thead>{cells(table.columns, 0, Infinity)}</thead>
            <tbody>{table.rows.map((row, index) => cells(row, index, table.index ?? 0))}</tbody>
          </table>
        )}
      </section>
      {note && <div className="ax-muted">{note}</div>}
    </>
  );
}

const cells = (texts: string[], key: number, headers: number) => (
  <tr key={key}>
    {[...texts.entries()].map(([column, text]) =>
      column < headers && text ? <th key={column}>{text}</th> : <td key={column}>{text}</td>,
    )}
  </tr>
);

export function Picture({ file }: { file: Readable }) {
  const { content, problem } = useContent(file, asDataUrl);
  return content ? <img className="ax-picture" src={content} alt={file.name} /> : <Alert message={problem} />;
}

/** A browser tells one kind of picture from another by its bytes. Under this type it never takes one for SVG. */
const asDataUrl = (content: Blob) =>
  new Promise<string>((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(`${reader.result}`);
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(new Blob([content], { type: "image/png" }));
  });

export function Missing() {
  return (
    <span className="ax-status" data-status="failed" title="It has gone from the home's folder.">
      missing
    </span>
  );
}
