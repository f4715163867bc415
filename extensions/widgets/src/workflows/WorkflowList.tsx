import { useContext } from "react";
import { counted } from "../shared/format";
import { Link, Navigation } from "../shared/host";
import { Button, Empty, Header, Pager, Status, Time } from "../shared/parts";
import type { Page, ViewProps } from "../shared/view";
import type { Summary } from "./state";
import "./workflows.css";

export function WorkflowList({ state, send }: ViewProps<Page<Summary & { triggers: number }>>) {
  const open = useContext(Navigation);
  return (
    <section aria-label="Workflows">
      <Header title="Workflows" facts={counted(state.total, "workflow")}>
        <Pager page={state} send={send} />
        {open && <Button onClick={() => open("workflow", {})}>New workflow</Button>}
      </Header>
      {state.total === 0 ? (
        <Empty title="No workflows yet">
          Draw one with <b>New workflow</b>, or write a function under <code>@ax.workflow</code>.
        </Empty>
      ) : (
        <div className="ax-scroll">
          <table className="ax-table">
            <thead>
              <tr>
                {["Workflow", "Style", "Revision", "Triggers", "Published"].map((name) => (
                  <th key={name}>{name}</th>
                ))}
              </tr>
            </thead>
            <tbody>
              {state.rows.map((workflow) => (
                <tr key={workflow.id}>
                  <td className="ax-wf-wide">
                    <div className="ax-row">
                      <span className="ax-clip">
                        <Link to="workflow" args={{ workflow: workflow.id }} title={workflow.id}>
                          {workflow.title}
                        </Link>
                      </span>
                      {workflow.paused && <Status status="paused" />}
                    </div>
                    <div className="ax-clip ax-muted">{workflow.description}</div>
                  </td>
                  <td>{workflow.style}</td>
                  <td>{workflow.revision}</td>
                  <td>{workflow.triggers || ""}</td>
                  <td className="ax-muted" title={workflow.origin ?? ""}>
                    <Time iso={workflow.defined_at} />
                  </td>
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      )}
    </section>
  );
}
