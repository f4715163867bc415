import { Search, Select } from "../shared/controls";
import { NewButton } from "../shared/definition";
import { counted } from "../shared/format";
import { Link } from "../shared/host";
import { Alert, Button, Empty, Header, Pager, Status, Tabs } from "../shared/parts";
import { StaleTag } from "../shared/stale";
import { Narrow, Table, When, Wide } from "../shared/Table";
import { useCommand } from "../shared/useCommand";
import type { Page, ViewProps } from "../shared/view";
import { type Fired, standing } from "./Firings";

interface EventRow {
  n: number;
  type: string;
  ref: string | null;
  source: string;
  received_at: string;
  outcomes: string[];
}

interface SubscriptionRow {
  name: string;
  paused: boolean;
  on: string[];
  filter: string | null;
  start: string[];
  dispatch: boolean;
}

type Log = Page<EventRow> & { part: "log"; filters: { search: string; outcome: string } };
type EventsState = { counts: Record<string, number> } & (
  | Log
  | (Page<SubscriptionRow> & { part: "subscriptions" })
  | (Page<Fired> & { part: "schedules" })
  | (Page<Fired> & { part: "sources" })
);
type Pause = (kind: string, row: { name: string; paused: boolean }) => void;

const PARTS = { log: "Log", subscriptions: "Subscriptions", schedules: "Schedules", sources: "Sources" };
const OUTCOMES = ["started", "resumed", "queued", "skipped", "no-match", "filter-error", "failed"];

export function Events({ state, send }: ViewProps<EventsState>) {
  const { run, refusal } = useCommand(send);
  const pause: Pause = (kind, { name, paused }) => run("pause", { kind, name, paused: !paused });
  const tabs = Object.entries(PARTS).map(([kind, label]) => ({ kind, label, badge: state.counts[kind] }));
  return (
    <section aria-label="Events">
      <Header
        title="Events"
        facts={counted(state.total, state.part === "log" ? "event" : state.part.slice(0, -1))}
      >
        <Pager page={state} send={send} />
        {state.part === "subscriptions" && <NewButton page="subscription">New subscription</NewButton>}
      </Header>
      <Tabs label="Parts" tabs={tabs} current={state.part} choose={(part) => send("show", { part })} />
      <Alert message={refusal?.message} />
      {state.part === "log" && <EventLog state={state} send={send} />}
      {state.part === "subscriptions" && <Subscriptions rows={state.rows} pause={pause} />}
      {(state.part === "schedules" || state.part === "sources") && <FiredList {...state} pause={pause} />}
    </section>
  );
}

function EventLog({ state: { rows, filters }, send }: ViewProps<Log>) {
  if (rows.length === 0 && !filters.search && !filters.outcome) {
    return (
      <Empty title="No events yet">
        Emit one with <code>ax.emit("order.placed", ref="order/17")</code>, or define a source or a schedule.
      </Empty>
    );
  }
  return (
    <>
      <div className="ax-filters ax-wrap">
        <Search
          label="Search types, refs, sources and ids"
          value={filters.search}
          search={(search) => send("filter", { search })}
        />
        <Select
          label="Outcome"
          none="Any outcome"
          value={filters.outcome}
          options={OUTCOMES}
          choose={(outcome) => send("filter", { outcome })}
        />
      </div>
      {rows.length === 0 ? (
        <Empty title="No event matches these filters">Take one away to see more.</Empty>
      ) : (
        <Table columns={["Event", "Ref", "Source", "What it did", "Received"]}>
          {rows.map((row) => (
            <tr key={row.n}>
              <Wide>
                <Link to="event" args={{ n: row.n }}>
                  {row.type}
                </Link>
              </Wide>
              <Narrow title={row.ref}>{row.ref}</Narrow>
              <Narrow title={row.source}>{row.source}</Narrow>
              <td>
                {row.outcomes.map((outcome) => (
                  <Status key={outcome} status={outcome} />
                ))}
              </td>
              <When iso={row.received_at} />
            </tr>
          ))}
        </Table>
      )}
    </>
  );
}

function Subscriptions({ rows, pause }: { rows: SubscriptionRow[]; pause: Pause }) {
  return rows.length === 0 ? (
    <Empty title="No subscriptions">No event starts or wakes a run until you add one.</Empty>
  ) : (
    <Table columns={["State", "Subscription", "On", "Does", ""]}>
      {rows.map((row) => {
        const on = row.on.join(", ") || "every event";
        const does = [
          row.start.length > 0 && `starts ${row.start.join(", ")}`,
          row.dispatch && "wakes waiting runs",
        ]
          .filter(Boolean)
          .join("; ");
        return (
          <tr key={row.name}>
            <td>
              <Status status={row.paused ? "paused" : "active"} />
            </td>
            <Wide note={row.filter}>
              <Link to="subscription" args={{ name: row.name }}>
                {row.name}
              </Link>
            </Wide>
            <Narrow title={on}>{on}</Narrow>
            <Narrow title={does}>{does}</Narrow>
            <td>
              <Button onClick={() => pause("subscription", row)}>{row.paused ? "Resume" : "Pause"}</Button>
            </td>
          </tr>
        );
      })}
    </Table>
  );
}

function FiredList({ part, rows, pause }: { part: string; rows: Fired[]; pause: Pause }) {
  const isSchedule = part === "schedules";
  if (rows.length === 0) {
    return isSchedule ? (
      <Empty title="No schedules">
        Start a workflow or run a notebook on time:{" "}
        <code>ax.schedule("nightly", "0 2 * * *", workflow=…)</code>.
      </Empty>
    ) : (
      <Empty title="No sources">
        Turn GitHub, Jira, a folder or a query into events: <code>ax.source("folder", path="incoming")</code>.
      </Empty>
    );
  }
  return (
    <Table
      columns={[
        "State",
        ...(isSchedule ? ["Schedule", "Runs"] : ["Source", "Type"]),
        "When",
        "Next",
        "Last",
        "",
      ]}
    >
      {rows.map((row) => (
        <tr key={row.name}>
          <td>
            <Status status={standing(row)} />
          </td>
          <Wide note={row.error}>
            <Link to="firings" args={{ name: row.name }}>
              {row.name}
            </Link>
            <StaleTag file={row.stale} />
          </Wide>
          <Narrow title={row.does}>{row.does}</Narrow>
          <Narrow title={row.timing}>{row.timing}</Narrow>
          <When iso={row.next_at} />
          <td>{row.last_outcome && <Status status={row.last_outcome} />}</td>
          <td>
            <Button onClick={() => pause(row.kind, row)}>{row.paused ? "Resume" : "Pause"}</Button>
          </td>
        </tr>
      ))}
    </Table>
  );
}
