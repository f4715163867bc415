import { useState } from "react";
import { Cell } from "../files/cells";
import type { CellRow, NotebookCells, Variable } from "../generated/widgets/runs/models";
import { duration } from "../shared/format";
import { Link, useRequest } from "../shared/host";
import { jupyterLab } from "../shared/lab";
import { Alert, Button } from "../shared/parts";
import { Table } from "../shared/Table";
import type { Send } from "../shared/view";
import { Fork } from "./Fork";
import { StepLink } from "./related";
import "./cells.css";

interface Props {
  notebook: NotebookCells;
  send: Send;
  /** What a fork that upgrades would change. It is undefined if the run cannot be forked by cell. */
  upgrade?: string;
}

/** A notebook's code cells, each with its state and its time. One of them is open. */
export function CellList({ notebook, send, upgrade }: Props) {
  const { cells, opened } = notebook;
  const longest = Math.max(...cells.map((cell) => cell.seconds ?? 0), 1);
  return (
    <section className="ax-cells" aria-label="Cells">
      <div className="ax-row ax-cells-heading">
        <strong className="ax-clip">{notebook.file}</strong>
        <span className="ax-muted">
          {notebook.finished.toLocaleString()} of {notebook.total.toLocaleString()} code cells finished
        </span>
        {notebook.path && (
          <Link to="file" args={{ path: notebook.path, name: notebook.file, attempt: notebook.attempt }}>
            Executed notebook
          </Link>
        )}
      </div>
      <ol>
        {cells.map((cell) => (
          <li key={cell.number} data-status={cell.status} aria-label={`Cell ${cell.number}`}>
            <Row cell={cell} longest={longest} isOpen={cell.number === opened?.number} send={send} />
            {cell.steps.map((step) => (
              <div key={step.name} className="ax-row ax-cell-step">
                <StepLink step={step} send={send} />
              </div>
            ))}
            {opened && cell.number === opened.number && (
              <div className="ax-cell-details">
                <Cell count={null} parts={opened.parts} running={cell.status === "running"} />
                <Tools notebook={notebook} cell={cell} send={send} />
                {opened.variables && <Variables variables={opened.variables} cell={cell.number} />}
                {upgrade !== undefined && opened.has_variables && (
                  <Fork step={`cell ${cell.number}`} upgrade={upgrade} label="Fork from this cell" />
                )}
              </div>
            )}
          </li>
        ))}
      </ol>
      {notebook.total > cells.length && (
        <div className="ax-muted ax-cells-heading">
          Showing {cells.length.toLocaleString()} of them, around where the run is.
        </div>
      )}
    </section>
  );
}

function Row(props: { cell: CellRow; longest: number; isOpen: boolean; send: Send }) {
  const { cell, isOpen } = props;
  return (
    <button
      type="button"
      className="ax-cell-row"
      aria-expanded={isOpen}
      onClick={() => props.send("open_cell", { number: isOpen ? null : cell.number })}
    >
      <span className="ax-cell-number">{cell.number}</span>
      <code className="ax-clip">{cell.line}</code>
      {cell.is_setup && <span className="ax-tag">setup</span>}
      <span className="ax-cell-state">{cell.status}</span>
      <span className="ax-cell-time" aria-hidden="true">
        <span style={{ width: `${(100 * (cell.seconds ?? 0)) / props.longest}%` }} />
      </span>
      <span className="ax-muted ax-cell-seconds">
        {cell.seconds !== null && duration(1000 * cell.seconds)}
      </span>
    </button>
  );
}

function Tools({ notebook, cell, send }: { notebook: NotebookCells; cell: CellRow; send: Send }) {
  const request = useRequest();
  const [busy, setBusy] = useState(false);
  const [problem, setProblem] = useState<string>();
  const [saved, setSaved] = useState<string>();
  const isShown = Boolean(notebook.opened?.variables);
  if (!notebook.opened?.has_variables) {
    return cell.status === "failed" && !notebook.has_checkpoints ? (
      <div className="ax-muted">
        With checkpoints turned on for this action, its variables are kept and a retry goes on at this cell.
      </div>
    ) : null;
  }
  const open = async () => {
    setBusy(true);
    const { refusal, result } = await request("scratch_copy", { number: cell.number });
    const lab = jupyterLab();
    const fault = refusal?.message ?? (await lab?.open(result as string, { runFirstCell: true }));
    setProblem(fault ?? undefined);
    setSaved(refusal ? undefined : (result as string));
    setBusy(false);
  };
  return (
    <>
      <div className="ax-wrap">
        <Button onClick={() => send("show_variables", { shown: !isShown })}>
          {isShown ? "Hide variables" : "Variables"}
        </Button>
        <Button disabled={busy} onClick={open}>
          {cell.status === "failed" ? "Open at the failed cell" : "Open at this cell"}
        </Button>
        {saved && (
          <span className="ax-muted" role="status">
            The scratch copy is <code className="ax-selectable">{saved}</code>
          </span>
        )}
      </div>
      <Alert message={problem} />
    </>
  );
}

function Variables({ variables, cell }: { variables: Variable[]; cell: number }) {
  return (
    <section className="ax-variables" aria-label="Variables">
      <div className="ax-muted">
        {variables.length > 0 ? "As they were" : "There were no variables"} before cell {cell}
      </div>
      {variables.length > 0 && (
        <Table columns={["Name", "Type", "Value"]}>
          {variables.map(({ name, type, text }) => (
            <tr key={name}>
              <td>
                <code>{name}</code>
              </td>
              <td className="ax-muted">{type}</td>
              <td className="ax-wide">
                <code className="ax-variable">{text}</code>
              </td>
            </tr>
          ))}
        </Table>
      )}
    </section>
  );
}
