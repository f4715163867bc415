import { Fragment, type ReactNode } from "react";
import { Time } from "./parts";
import "./controls.css";

export function Table({ columns, children }: { columns: string[]; children: ReactNode }) {
  return (
    <div className="ax-scroll">
      <table className="ax-table">
        <thead>
          <tr>
            {columns.map((name, index) => (
              // biome-ignore lint/suspicious/noArrayIndexKey: columns may share a name, and never move
              <Fragment key={index}>{name ? <th>{name}</th> : <td />}</Fragment>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}

/** The cell that takes the spare width, with a second line for a `note`. */
export function Wide({ children, note }: { children?: ReactNode; note?: string | null }) {
  return (
    <td className="ax-wide">
      <div className="ax-clip">{children}</div>
      {note && (
        <div className="ax-clip ax-muted" title={note}>
          {note}
        </div>
      )}
    </td>
  );
}

/** A cell for a user's text, which may be of any length. */
export function Narrow({ children, title }: { children: ReactNode; title?: string | null }) {
  return (
    <td>
      <div className="ax-clip ax-narrow" title={title ?? undefined}>
        {children}
      </div>
    </td>
  );
}

export function When({ iso }: { iso: string | null }) {
  return <td className="ax-muted">{iso && <Time iso={iso} />}</td>;
}
