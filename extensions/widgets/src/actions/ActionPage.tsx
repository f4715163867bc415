import { Block } from "../files/values";
import type { ActionState } from "../generated/widgets/definitions/actions";
import { DefinitionHeader, RemovedPage } from "../shared/definition";
import { elapsed } from "../shared/format";
import { Link } from "../shared/host";
import { Notices, Status, ValueList } from "../shared/parts";
import { StaleNotice } from "../shared/stale";
import { Table, When, Wide } from "../shared/Table";
import type { ViewProps } from "../shared/view";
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
