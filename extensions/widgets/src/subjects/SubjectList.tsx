import type { SubjectRow as Row, SubjectsState } from "../generated/widgets/subjects";
import { Search, Toggle } from "../shared/controls";
import { counted } from "../shared/format";
import { Link } from "../shared/host";
import { Empty, Header, Pager, Status } from "../shared/parts";
import { Narrow, Table, When, Wide } from "../shared/Table";
import type { ViewProps } from "../shared/view";

export function SubjectList({ state, send }: ViewProps<SubjectsState>) {
  const { search, only_active } = state.filters;
  const filtered = search !== "" || only_active;
  return (
    <section aria-label="Subjects">
      <Header title="Subjects" facts={counted(state.total, filtered ? "matching subject" : "subject")}>
        <Pager page={state} send={send} />
      </Header>
      {(filtered || state.total > 0) && (
        <div className="ax-filters ax-wrap">
          <Search label="Search subjects" value={search} search={(search) => send("filter", { search })} />
          <Toggle on={only_active} toggle={() => send("filter", { only_active: !only_active })}>
            Only active
          </Toggle>
        </div>
      )}
      {state.total > 0 ? (
        <Table columns={["State", "Subject", "Runs", "Latest run", "", "Since"]}>
          {state.rows.map((row) => (
            <SubjectRow key={row.ref} row={row} />
          ))}
        </Table>
      ) : filtered ? (
        <Empty title="No subject matches these filters">Clear the search or the filter to see more.</Empty>
      ) : (
        <Empty title="No subjects yet">
          A subject is what runs are about, such as an order or a file. It appears here when its first run
          starts.
        </Empty>
      )}
    </section>
  );
}

function SubjectRow({ row }: { row: Row }) {
  return (
    <tr>
      <td>
        <Status status={row.active ? "active" : "idle"} />
      </td>
      <Wide note={row.title === row.ref ? null : row.ref}>
        <Link to="subject" args={{ ref: row.ref }}>
          {row.title}
        </Link>
        {row.type && <span className="ax-tag">{row.type}</span>}
      </Wide>
      <td className="ax-muted">{row.runs.toLocaleString()}</td>
      <Narrow>
        {row.latest_run && (
          <Link to="run" args={{ run_id: row.latest_run }}>
            {row.latest_workflow}
          </Link>
        )}
      </Narrow>
      <td>{row.latest_status && <Status status={row.latest_status} />}</td>
      <When iso={row.created_at} />
    </tr>
  );
}
