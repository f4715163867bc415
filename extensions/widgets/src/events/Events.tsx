import type { EventsState, SubscriptionRow } from "../generated/widgets/events";
import type { SourceSummary } from "../generated/widgets/firings";
import { sourceStatus } from "../schedules/Firings";
import { Search, Select } from "../shared/controls";
import { NewButton } from "../shared/definition";
import { counted } from "../shared/format";
import { Link } from "../shared/host";
import { Alert, Button, Empty, Header, Pager, Status, Tabs } from "../shared/parts";
import { Narrow, Table, When, Wide } from "../shared/Table";
import { useCommand } from "../shared/useCommand";
import type { ViewProps } from "../shared/view";

type Pause = (kind: string, row: { name: string; paused: boolean }) => void;

const PARTS = { log: "Log", subscriptions: "Subscriptions", sources: "Sources" };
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
        <Pager page={{ ...state, rows: [] }} send={send} />
        {state.part === "subscriptions" && <NewButton page="subscription">New subscription</NewButton>}
      </Header>
      <Tabs label="Parts" tabs={tabs} current={state.part} choose={(part) => send("show", { part })} />
      <Alert message={refusal?.message} />
      {state.part === "log" && <EventLog state={state} send={send} />}
      {state.part === "subscriptions" && <Subscriptions rows={state.subscriptions} pause={pause} />}
      {state.part === "sources" && <Sources rows={state.sources} pause={pause} />}
    </section>
  );
}

function EventLog({ state: { events: rows, ...filters }, send }: ViewProps<EventsState>) {
  if (rows.length === 0 && !filters.search && !filters.outcome) {
    return (
      <Empty title="No events yet">
        Events come from sources, from the HTTP API, and from notebooks, as in{" "}
        <code>ax.emit("order.placed", ref="order/17")</code>.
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
        <Empty title="No event matches these filters">Clear a filter to see more.</Empty>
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

function Sources({ rows, pause }: { rows: SourceSummary[]; pause: Pause }) {
  return rows.length === 0 ? (
    <Empty title="No sources">
      A source turns GitHub, Jira, a folder or a query into events. Define one in a notebook, as in{" "}
      <code>ax.source("folder", path="incoming")</code>.
    </Empty>
  ) : (
    <Table columns={["State", "Source", "Type", "When", "Next", "Last", ""]}>
      {rows.map((row) => (
        <tr key={row.name}>
          <td>
            <Status status={sourceStatus(row)} />
          </td>
          <Wide note={row.error}>
            <Link to="firings" args={{ name: row.name }}>
              {row.name}
            </Link>
          </Wide>
          <Narrow title={row.type}>{row.type}</Narrow>
          <Narrow title={row.timing}>{row.timing}</Narrow>
          <When iso={row.next_at} />
          <td>{row.last_outcome && <Status status={row.last_outcome} />}</td>
          <td>
            <Button onClick={() => pause("source", row)}>{row.paused ? "Resume" : "Pause"}</Button>
          </td>
        </tr>
      ))}
    </Table>
  );
}
