import { useState } from "react";
import { Block } from "../files/values";
import type { ActionState } from "../generated/widgets/definitions/actions";
import { DefinitionHeader, RemovedPage } from "../shared/definition";
import { elapsed } from "../shared/format";
import { Link } from "../shared/host";
import { Alert, Button, Notices, Status, Time, ValueList } from "../shared/parts";
import { StaleNotice } from "../shared/stale";
import { Table, When, Wide } from "../shared/Table";
import { useCommand } from "../shared/useCommand";
import type { Send, ViewProps } from "../shared/view";
import { ActionForm } from "./ActionForm";

export function ActionPage({ state, send }: ViewProps<ActionState>) {
  const { definition, uses, removed } = state;
  if (removed) return <RemovedPage noun="action type" removed={removed} />;
  return (
    <section aria-label="Action type">
      <DefinitionHeader noun="action type" definition={definition} send={send} />
      {definition && <StaleNotice kind="action" name={definition.name} file={state.stale} send={send} />}
      <Notices sentences={state.quarantine} />
      {state.gated && (
        <div className="ax-notice" data-status="waiting">
          It has a gate: a person must approve each use.
        </div>
      )}
      {state.is_cached && <CacheNotice send={send} />}
      {state.function ? (
        <div className="ax-stack ax-padded">
          <Block name="Source" text={state.function.source} />
          <ValueList values={state.function.settings} />
          <div className="ax-muted">
            To change a Python action, edit its function and run that cell or script again.
          </div>
        </div>
      ) : (
        <ActionForm name={definition?.name} revision={definition?.revision ?? null} />
      )}
      {uses.length > 0 && (
        <div className="ax-ruled">
          <Table columns={["Latest uses", "Run", "Started", "Took"]}>
            {uses.map((use) => (
              <tr key={use.n}>
                <td>
                  <Status status={use.status} />
                </td>
                <Wide note={use.error}>
                  <Link to="run" args={{ run_id: use.run_id }}>
                    {use.title}
                  </Link>
                </Wide>
                <When iso={use.started_at} />
                <td className="ax-muted">{elapsed(use.started_at, use.ended_at)}</td>
              </tr>
            ))}
          </Table>
        </div>
      )}
    </section>
  );
}

function CacheNotice({ send }: { send: Send }) {
  const { run, busy, refusal } = useCommand(send);
  const [clearedAt, setClearedAt] = useState<string | null>(null);
  const clear = async () => setClearedAt((await run("clear_cache")) ? new Date().toISOString() : clearedAt);
  return (
    <>
      <div className="ax-wrap ax-padded">
        <span className="ax-grow ax-muted" role="status">
          Its results are cached.{" "}
          {clearedAt && (
            <>
              Those from before <Time iso={clearedAt} /> were cleared.
            </>
          )}
        </span>
        <Button disabled={busy} onClick={clear}>
          Clear cached results
        </Button>
      </div>
      <Alert message={refusal?.message} />
    </>
  );
}
