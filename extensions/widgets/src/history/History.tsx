import { useEffect, useRef, useState } from "react";
import { Select } from "../shared/controls";
import { counted } from "../shared/format";
import { useRequest } from "../shared/host";
import { Alert, Button, Header } from "../shared/parts";
import { Table } from "../shared/Table";
import { useCommand } from "../shared/useCommand";
import type { Request, ViewProps } from "../shared/view";
import "./history.css";

type Charts = typeof import("../entries/charts");
type Choice = "plot" | "workflow" | "period";

interface HistoryState {
  chosen: Record<Choice, string>;
  plots: string[];
  periods: string[];
  workflows: string[];
  spec: object;
  columns: string[];
  rows: string[][];
  total: number;
}

export function History({ state, send }: ViewProps<HistoryState>) {
  const { run, busy, refusal } = useCommand(send);
  const select = (choice: Choice, label: string, options: string[], none?: string) => (
    <Select
      {...{ label, options, none }}
      value={state.chosen[choice]}
      choose={(value) => send("choose", { [choice]: value })}
    />
  );
  return (
    <section aria-label="History" className="ax-history">
      <Header title="History" facts={<code>ax.history</code>}>
        <Button disabled={busy} onClick={() => run("choose")}>
          Refresh
        </Button>
      </Header>
      <div className="ax-filters ax-wrap">
        {select("plot", "Plot", state.plots)}
        {select("workflow", "Workflow", state.workflows, "All workflows")}
        {select("period", "Period", state.periods)}
      </div>
      <Alert message={refusal?.message} />
      <Chart spec={state.spec} />
      {state.total > 0 && <Figures state={state} />}
    </section>
  );
}

function Figures({ state: { columns, rows, total } }: { state: HistoryState }) {
  const shown = total > rows.length ? `the first ${rows.length} of ` : "";
  return (
    <details>
      <summary>
        Figures: {shown}
        {counted(total, "row")}
      </summary>
      <Table columns={columns}>
        {rows.map((row) => (
          <tr key={row.join()}>
            {columns.map((column, index) => (
              <td key={column}>{row[index]}</td>
            ))}
          </tr>
        ))}
      </Table>
    </details>
  );
}

function Chart({ spec }: { spec: object }) {
  const request = useRequest();
  const element = useRef<HTMLDivElement>(null);
  const [charts, setCharts] = useState<Charts | null>(null);
  const [problem, setProblem] = useState("");
  // biome-ignore lint/correctness/useExhaustiveDependencies: once is enough, and `request` is new each time
  useEffect(() => {
    load(request).then(setCharts, (error) => setProblem(`The plot cannot be drawn. ${error.message}`));
  }, []);
  // Every snapshot holds a new object, whether or not the plot has changed.
  const text = JSON.stringify(spec);
  useEffect(() => charts?.draw(element.current as HTMLElement, JSON.parse(text)), [charts, text]);
  return (
    <>
      <Alert message={problem} />
      <div ref={element} className="ax-chart" aria-busy={!charts} />
    </>
  );
}

let loaded: Charts | undefined;

async function load(request: Request): Promise<Charts> {
  if (loaded) return loaded;
  const { refusal, result } = await request("script");
  if (refusal) throw new Error(refusal.message);
  const url = URL.createObjectURL(new Blob([result as string], { type: "text/javascript" }));
  loaded = (await import(url).finally(() => URL.revokeObjectURL(url))) as Charts;
  return loaded;
}
