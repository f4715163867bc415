import { NewButton } from "../shared/definition";
import { counted } from "../shared/format";
import { Link } from "../shared/host";
import { Empty, Header, Pager, Status } from "../shared/parts";
import { Table, When, Wide } from "../shared/Table";
import type { Page, ViewProps } from "../shared/view";
import type { Summary } from "./state";

export function WorkflowList({ state, send }: ViewProps<Page<Summary & { triggers: number }>>) {
  const rows = state.rows.map((workflow) => (
    <tr key={workflow.id}>
      <Wide note={workflow.description}>
        <Link to="workflow" args={{ workflow: workflow.id }} title={workflow.id}>
          {workflow.title}
        </Link>
      </Wide>
      <td>{workflow.paused && <Status status="paused" />}</td>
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
        <Table columns={["Workflow", "", "Style", "Revision", "Triggers", "Published"]}>{rows}</Table>
      ) : (
        <Empty title="No workflows yet">
          Draw one with <b>New workflow</b>, or write a function under <code>@ax.workflow</code>.
        </Empty>
      )}
    </section>
  );
}
