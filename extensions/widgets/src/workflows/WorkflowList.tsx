import type { WorkflowsState } from "../generated/widgets/definitions/workflows";
import { NewButton } from "../shared/definition";
import { counted } from "../shared/format";
import { Link } from "../shared/host";
import { Empty, Header, Pager, Status } from "../shared/parts";
import { Table, When, Wide } from "../shared/Table";
import type { ViewProps } from "../shared/view";

export function WorkflowList({ state, send }: ViewProps<WorkflowsState>) {
  const rows = state.rows.map((workflow) => (
    <tr key={workflow.name}>
      <Wide note={workflow.description}>
        <Link to="workflow" args={{ workflow: workflow.name }} title={workflow.name}>
          {workflow.title}
        </Link>
      </Wide>
      <td>
        <Status status={workflow.paused ? "paused" : "active"} />
      </td>
      <td>{workflow.style}</td>
      <td>{workflow.revision}</td>
      <td>{workflow.triggers || ""}</td>
      <When iso={workflow.defined_at} />
    </tr>
  ));
  return (
    <section aria-label="Workflows">
      <Header title="Workflows" facts={counted(state.total, "workflow")}>
        <Pager page={state} send={send} />
        <NewButton page="workflow">New workflow</NewButton>
      </Header>
      {rows.length > 0 ? (
        <Table columns={["Workflow", "State", "Style", "Revision", "Triggers", "Published"]}>{rows}</Table>
      ) : (
        <Empty title="No workflows yet">
          Draw one with <b>New workflow</b>, press <b>Schedule</b> in a notebook's toolbar, or write a
          function under <code>@ax.workflow</code>.
        </Empty>
      )}
    </section>
  );
}
