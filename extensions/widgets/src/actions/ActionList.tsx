import type { ActionsState } from "../generated/widgets/definitions/actions";
import { Search } from "../shared/controls";
import { NewButton } from "../shared/definition";
import { counted } from "../shared/format";
import { Link } from "../shared/host";
import { Empty, Header, Pager } from "../shared/parts";
import { StaleTag } from "../shared/stale";
import { Narrow, Table, When, Wide } from "../shared/Table";
import type { ViewProps } from "../shared/view";

export function ActionList({ state, send }: ViewProps<ActionsState>) {
  return (
    <section aria-label="Action types">
      <Header title="Action types" facts={counted(state.total, "action type")}>
        <Pager page={state} send={send} />
        <NewButton page="action">New action type</NewButton>
      </Header>
      {(state.search || state.total > 0) && (
        <div className="ax-filters ax-wrap">
          <Search label="Search names" value={state.search} search={(search) => send("filter", { search })} />
        </div>
      )}
      {state.total > 0 ? (
        <Table columns={["Action type", "Mode", "Inputs", "Outputs", "Defined"]}>
          {state.rows.map((row) => (
            <tr key={row.name}>
              <Wide note={row.description}>
                <Link to="action" args={{ name: row.name }}>
                  {row.name}
                </Link>
                {row.paused && <span className="ax-tag">paused</span>}
                <StaleTag file={row.stale} />
              </Wide>
              <td>{row.mode}</td>
              <Narrow title={row.inputs}>{row.inputs}</Narrow>
              <Narrow title={row.outputs}>{row.outputs}</Narrow>
              <When iso={row.defined_at} />
            </tr>
          ))}
        </Table>
      ) : state.search ? (
        <Empty title="No action type has such a name">Clear the search to see them all.</Empty>
      ) : (
        <Empty title="No action types yet">
          Put <code>@ax.action</code> above a function, or press “New action type” for a script, a notebook, a
          request or an agent.
        </Empty>
      )}
    </section>
  );
}
