// biome-ignore-all lint/suspicious/noArrayIndexKey: the parts of a stored value never move
import { Fragment, type ReactNode, useState } from "react";
import { counted } from "../shared/format";
import { Button } from "../shared/parts";
import type { ShownRecord, ShownValue } from "./state";

// How much is drawn at first. A browser is slow to draw millions of parts.
const ITEMS = 500;
const CHARACTERS = 10_000;

/** Named values, with lists as lists and records as tables. All of a value can be read. */
export function Values({ record }: { record: ShownRecord }) {
  return record.entries.length === 0 ? null : (
    <div className="ax-shown">
      <Value value={record} name="Values" />
    </div>
  );
}

function Value({ value, name }: { value: ShownValue; name: string }) {
  if (typeof value === "string") {
    return (
      <InParts total={value.length} step={CHARACTERS} noun="character">
        {(count) => value.slice(0, count)}
      </InParts>
    );
  }
  if (value.kind === "record") {
    return (
      <InParts total={value.entries.length} step={ITEMS} noun="value">
        {(count) => (
          <dl className="ax-values">
            {value.entries.slice(0, count).map(([key, inner], index) => (
              <Fragment key={index}>
                <dt data-wide={isWide(inner)}>{key}</dt>
                <dd data-wide={isWide(inner)}>
                  <Value value={inner} name={key} />
                </dd>
              </Fragment>
            ))}
          </dl>
        )}
      </InParts>
    );
  }
  if (value.kind === "list") {
    return (
      <InParts total={value.items.length} step={ITEMS} noun="item">
        {(count) => (
          <ol style={{ paddingLeft: `${`${value.items.length}`.length + 2}ch` }}>
            {value.items.slice(0, count).map((item, index) => (
              <li key={index}>
                <Value value={item} name={`${name} ${index + 1}`} />
              </li>
            ))}
          </ol>
        )}
      </InParts>
    );
  }
  return (
    <InParts total={value.rows.length} step={ITEMS} noun="row">
      {(count) => (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
        <section className="ax-records" aria-label={name} tabIndex={0}>
          <table className="ax-table">
            <thead>
              <tr>
                <td />
                {value.columns.map((column, index) => (
                  <th key={index}>{column}</th>
                ))}
              </tr>
            </thead>
            <tbody>
              {value.rows.slice(0, count).map((row, index) => (
                <tr key={index}>
                  <td className="ax-muted">{index + 1}</td>
                  {row.map((cell, column) => (
                    <td key={column}>
                      <Value value={cell} name={`${value.columns[column]} ${index + 1}`} />
                    </td>
                  ))}
                </tr>
              ))}
            </tbody>
          </table>
        </section>
      )}
    </InParts>
  );
}

/** Whether it goes under its name, where it has the whole width. */
const isWide = (value: ShownValue) => typeof value !== "string" && value.kind !== "list";

function InParts(props: {
  total: number;
  step: number;
  noun: string;
  children: (count: number) => ReactNode;
}) {
  const [count, setCount] = useState(props.step);
  return (
    <>
      {props.children(count)}
      {count < props.total && (
        <div className="ax-notice ax-row" data-status="waiting">
          <span className="ax-grow">
            {count.toLocaleString()} of {counted(props.total, props.noun)} shown.
          </span>
          <Button onClick={() => setCount(count * 4)}>Show more</Button>
        </div>
      )}
    </>
  );
}
