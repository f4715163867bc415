// biome-ignore-all lint/suspicious/noArrayIndexKey: the two sides and their cells never move
import { useState } from "react";
import { Cell } from "../files/cells";
import { FileOfValue } from "../files/values";
import type { CellPair, ComparedRun, ComparisonState, ValuePair } from "../generated/widgets/runs/comparison";
import { Select, Toggle } from "../shared/controls";
import { elapsed } from "../shared/format";
import { Link } from "../shared/host";
import { Header, Status, Time } from "../shared/parts";
import type { ViewProps } from "../shared/view";
import "./runs.css";

/** Two runs side by side: their inputs, their outputs and their executed notebooks. */
export function CompareRuns({ state, send }: ViewProps<ComparisonState>) {
  const [onlyDifferences, setOnlyDifferences] = useState(false);
  const shown = <T extends { differs: boolean }>(rows: T[]) =>
    rows.filter((row) => row.differs || !onlyDifferences);
  return (
    <section aria-label="Two runs" className="ax-comparison">
      <Header title="Two runs">
        <Toggle on={onlyDifferences} toggle={() => setOnlyDifferences(!onlyDifferences)}>
          Only differences
        </Toggle>
      </Header>
      <div className="ax-pair ax-pair-heading">
        <span />
        {state.runs.map((run, side) => (
          <Heading key={side} run={run} />
        ))}
      </div>
      <Values title="Inputs" rows={shown(state.inputs)} total={state.inputs.length} />
      <Values title="Outputs" rows={shown(state.outputs)} total={state.outputs.length} />
      {state.notebook && (
        <section aria-label="Executed notebooks">
          <div className="ax-row ax-pair-title">
            <h4 className="ax-title">Executed notebooks</h4>
            {state.notebooks.length > 1 && (
              <Select
                label="Step"
                value={state.notebook}
                options={state.notebooks}
                choose={(step) => send("choose", { step })}
              />
            )}
          </div>
          {shown(state.cells).map((pair, index) => (
            <Cells key={index} pair={pair} />
          ))}
          {shown(state.cells).length === 0 && <div className="ax-pair-note ax-muted">They are the same.</div>}
          {state.note && <div className="ax-pair-note ax-muted">{state.note}</div>}
        </section>
      )}
    </section>
  );
}

function Heading({ run }: { run: ComparedRun }) {
  return (
    <div>
      <div className="ax-wrap">
        <Link to="run" args={{ run_id: run.id }}>
          {run.title}
        </Link>
        <Status status={run.status} />
      </div>
      <div className="ax-facts">
        <Time iso={run.started_at} />
        {run.ended_at && <span>took {elapsed(run.started_at, run.ended_at)}</span>}
        <span>revision {run.revision}</span>
        <span>{run.id.slice(0, 8)}</span>
      </div>
    </div>
  );
}

function Values({ title, rows, total }: { title: string; rows: ValuePair[]; total: number }) {
  return (
    <section aria-label={title}>
      <h4 className="ax-title ax-pair-title">{title}</h4>
      {rows.map(({ name, sides, differs }) => (
        <div key={name} className="ax-pair" data-differs={differs}>
          <Label text={name} differs={differs} />
          {sides.map((value, side) => (
            <div key={side}>
              {value ? <pre>{value.text}</pre> : <span className="ax-muted">not set</span>}
              {value?.files.map((file) => (
                <FileOfValue key={`${file.path} ${file.name}`} file={file} />
              ))}
            </div>
          ))}
        </div>
      ))}
      {rows.length === 0 && (
        <div className="ax-pair-note ax-muted">
          {total > 0 ? "They are the same." : "Neither run has any."}
        </div>
      )}
    </section>
  );
}

function Cells({ pair }: { pair: CellPair }) {
  return (
    <div className="ax-pair" data-differs={pair.differs}>
      <Label text={pair.label} differs={pair.differs} />
      {pair.sides.map((cell, side) => (
        <div key={side}>{cell ? <Cell {...cell} /> : <span className="ax-muted">no such cell</span>}</div>
      ))}
    </div>
  );
}

function Label({ text, differs }: { text: string; differs: boolean }) {
  return (
    <div className="ax-pair-label">
      {text} {differs && <span className="ax-muted">differs</span>}
    </div>
  );
}
