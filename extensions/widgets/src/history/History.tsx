import { useContext, useState } from "react";
import type { Cell, Figure, HistoryState } from "../generated/widgets/history";
import { Select } from "../shared/controls";
import { counted } from "../shared/format";
import { Link, Navigation } from "../shared/host";
import { Alert, Button, Empty, Header, Time } from "../shared/parts";
import { Table } from "../shared/Table";
import type { ViewProps } from "../shared/view";
import { Chart } from "./Chart";
import "./history.css";

export function History({ state: { figure, choices, is_outdated }, send }: ViewProps<HistoryState>) {
  // Choices that were sent and have had no reply. They are shown at once, and a later one may overtake them.
  const [pending, setPending] = useState<Record<string, string>[]>([]);
  const [refusal, setRefusal] = useState<string>();
  const [picked, setPicked] = useState<string[]>([]);
  const busy = pending.length > 0;
  const chosen = Object.assign({}, choices?.chosen, { output: figure.output }, ...pending);
  async function choose(changes: Record<string, string>) {
    setPending((others) => [...others, changes]);
    setRefusal((await send("choose", changes))?.message);
    setPending((all) => all.filter((each) => each !== changes));
    if (Object.keys(changes).length > 0) setPicked([]);
  }
  const select = (choice: string, label: string, options: string[], none?: string) => (
    <Select
      {...{ label, options, none }}
      value={chosen[choice]}
      choose={(value) => choose({ [choice]: value })}
    />
  );
  const toggle = (run: string) =>
    setPicked((runs) =>
      runs.includes(run) ? runs.filter((each) => each !== run) : [...runs.slice(-1), run],
    );
  const facts = (
    <>
      <span>
        As of <Time iso={figure.made_at} />
      </span>
      <span role="status">
        {busy
          ? "Updating…"
          : is_outdated
            ? "More has happened since"
            : choices
              ? "Nothing new since"
              : "Made in a cell"}
      </span>
    </>
  );

  return (
    <section aria-label="History" className="ax-history">
      <Header title={choices ? "History" : "Plot"} facts={facts}>
        {choices && (
          <Button disabled={busy} onClick={() => choose({})}>
            Refresh
          </Button>
        )}
      </Header>
      {choices && (
        <div className="ax-filters ax-wrap">
          {select("plot", "Plot", choices.plots)}
          {select("workflow", "Workflow", choices.workflows, "All workflows")}
          {select("period", "Period", choices.periods)}
          {figure.outputs.length > 0 && select("output", "Number", figure.outputs)}
        </div>
      )}
      <Alert message={refusal} />
      <div className="ax-figure" aria-busy={busy}>
        {figure.spec ? (
          <>
            <div className="ax-padded">
              <strong>{figure.title}</strong>
              <div className="ax-muted">{figure.subtitle}</div>
            </div>
            <Chart
              spec={figure.spec}
              label={`${figure.title}. Its figures follow as a table.`}
              pick={({ run_id }) => typeof run_id === "string" && toggle(run_id)}
            />
          </>
        ) : (
          <Empty title={figure.title}>{figure.subtitle}</Empty>
        )}
        {figure.run_ids.length > 1 && <Comparison picked={picked} />}
        {figure.total > 0 && <Figures {...{ figure, picked, toggle }} />}
      </div>
    </section>
  );
}

function Comparison({ picked }: { picked: string[] }) {
  const open = useContext(Navigation);
  const [a, b] = picked;
  const names = picked.map((run) => run.slice(0, 8)).join(" and ");
  return (
    <div className="ax-wrap ax-padded">
      <Button disabled={!b} onClick={() => open?.("compare-runs", { a, b })}>
        Compare side by side
      </Button>
      <span className="ax-muted" role="status">
        {b ? `Runs ${names}.` : a ? `Run ${names}. Choose one more.` : "Choose two points, or tick two runs."}
      </span>
    </div>
  );
}

function Figures(props: { figure: Figure; picked: string[]; toggle: (run: string) => void }) {
  const { columns, rows, total, run_ids } = props.figure;
  const hasRuns = run_ids.length > 1;
  const shown = total > rows.length ? `the ${hasRuns ? "newest" : "first"} ${rows.length} of ` : "";
  const tick = (run: string) => (
    <td>
      <input
        type="checkbox"
        aria-label={`Compare run ${run.slice(0, 8)}`}
        checked={props.picked.includes(run)}
        onChange={() => props.toggle(run)}
      />
    </td>
  );
  return (
    <details open={hasRuns || undefined}>
      <summary>
        Figures: {shown}
        {counted(total, "row")}
      </summary>
      <Table columns={hasRuns ? ["", ...columns] : columns}>
        {rows.map((row, index) => (
          <tr key={JSON.stringify(row)}>
            {hasRuns && tick(run_ids[index] ?? "")}
            {row.map((cell, column) => (
              <td key={columns[column]} data-kind={cell.kind}>
                <Content {...cell} />
              </td>
            ))}
          </tr>
        ))}
      </Table>
    </details>
  );
}

function Content({ text, kind, page, args }: Cell) {
  if (kind === "time") return <Time iso={text} />;
  return (
    <div className="ax-clip" title={text}>
      {page && args ? (
        <Link to={page} args={args}>
          {text}
        </Link>
      ) : (
        text
      )}
    </div>
  );
}
