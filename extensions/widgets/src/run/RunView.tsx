import { useState } from "react";
import { elapsed } from "../shared/format";
import { Alert, Button, Empty, Header, Status, Time } from "../shared/parts";
import { useCommand } from "../shared/useCommand";
import type { ViewProps } from "../shared/view";
import { Canvas } from "./Canvas";
import { StepPanel } from "./StepPanel";
import { type Branch, isOpen, type RunState } from "./state";
import "./run.css";

export function RunView({ state, send }: ViewProps<RunState>) {
  const { run, drawing, branches, selected } = state;
  const node = drawing.nodes.find((node) => node.id === selected?.node);
  const choose = (id: string) => send("select", { node: id === selected?.node ? null : id });
  return (
    <section aria-label="Run">
      <RunHeader state={run} send={send} />
      {run.reasons.length > 0 && (
        <div className="ax-notice" data-status={run.status}>
          {run.reasons.join("\n")}
        </div>
      )}
      {drawing.nodes.length > 0 ? (
        <Canvas drawing={drawing} chosen={selected?.node} choose={choose} />
      ) : (
        <Empty title="No steps">
          {isOpen(run.status) ? "They appear here as the run takes them." : "The run took none."}
        </Empty>
      )}
      {drawing.note && <div className="ax-strip ax-muted">{drawing.note}</div>}
      {branches.length > 0 && <Branches branches={branches} />}
      {node && <StepPanel node={node} visit={selected?.visit ?? null} send={send} />}
    </section>
  );
}

function RunHeader({ state: run, send }: ViewProps<RunState["run"]>) {
  const command = useCommand(send);
  const [confirming, setConfirming] = useState(false);
  const cancel = async () => {
    await command.run("cancel");
    setConfirming(false);
  };
  const facts = (
    <>
      <span>
        {run.workflow}, revision {run.revision}
      </span>
      <span>{run.subject}</span>
      <Time iso={run.started_at} />
      {run.ended_at && <span>took {elapsed(run.started_at, run.ended_at)}</span>}
    </>
  );
  return (
    <>
      <Header title={run.title} status={run.status} facts={facts}>
        {isOpen(run.status) && confirming && (
          <Button tone="danger" disabled={command.busy} onClick={cancel}>
            Cancel this run
          </Button>
        )}
        {isOpen(run.status) && (
          <Button onClick={() => setConfirming(!confirming)}>{confirming ? "Keep it" : "Cancel…"}</Button>
        )}
        {run.status === "failed" && (
          <Button disabled={command.busy} onClick={() => command.run("retry")}>
            Retry
          </Button>
        )}
      </Header>
      <Alert message={command.refusal?.message} />
    </>
  );
}

function Branches({ branches }: { branches: Branch[] }) {
  return (
    <ul className="ax-strip ax-branches" aria-label="Branches">
      {branches.map(({ split, label, node, status, count }, index) => (
        <li key={[split, label, node, status].join("\n")} className="ax-row">
          {split !== branches[index - 1]?.split && <span className="ax-muted">Branches of {split}</span>}
          <span>
            {label}
            {count > 1 && ` ×${count.toLocaleString()}`}
            {isOpen(status) && node !== label && <span className="ax-muted"> at {node}</span>}
          </span>
          <Status status={status} />
        </li>
      ))}
    </ul>
  );
}
