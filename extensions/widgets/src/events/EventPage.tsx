import { Block, type Value } from "../files/values";
import type { EventState, StoredEvent } from "../generated/widgets/events";
import { Link } from "../shared/host";
import { Header, Pager, Status, Time } from "../shared/parts";
import { Narrow, Table, When } from "../shared/Table";
import type { ViewProps } from "../shared/view";
import { Misses } from "./Misses";
import "./events.css";

export type { StoredEvent };

export function EventPage({ state, send }: ViewProps<EventState>) {
  return (
    <section aria-label="Event">
      <Header title={state.event.type} facts="What this event did, and why">
        <Pager page={state} send={send} />
      </Header>
      <Table columns={["Outcome", "Subscription", "Run, or why not", "When"]}>
        {state.rows.map((row) => (
          <tr key={row.n}>
            <td>
              <Status status={row.outcome} />
            </td>
            <Narrow>
              {row.subscription && (
                <Link to="subscription" args={{ name: row.subscription }}>
                  {row.subscription}
                </Link>
              )}
            </Narrow>
            <td className="ax-wide ax-why">
              {row.run_id && (
                <Link to="run" args={{ run_id: row.run_id }}>
                  {row.run_title}
                </Link>
              )}
              <div>{row.detail}</div>
            </td>
            <When iso={row.recorded_at} />
          </tr>
        ))}
      </Table>
      <Misses misses={state.misses} more={state.more_misses} />
      <div className="ax-ruled">
        <EventDetails event={state.event} />
      </div>
    </section>
  );
}

export function EventDetails({ event, linked }: { event: StoredEvent; linked?: boolean }) {
  const { n, type, ref } = event;
  const facts = {
    Event: linked && (
      <Link to="event" args={{ n }}>
        {type}
      </Link>
    ),
    Ref: event.has_subject ? (
      <Link to="subject" args={{ ref }}>
        {ref}
      </Link>
    ) : (
      ref
    ),
    Source: event.source,
    Id: <code className="ax-selectable">{event.id}</code>,
    Happened: event.time !== event.received_at && <Time iso={event.time} />,
    Received: <Time iso={event.received_at} />,
    Actor: event.actor,
    Repository: event.repository,
  };
  return (
    <div className="ax-stack ax-padded">
      <dl className="ax-values">
        {Object.entries(facts).map(
          ([name, fact]) => fact && [<dt key={name}>{name}</dt>, <dd key={`${name}:`}>{fact}</dd>],
        )}
      </dl>
      <Block name="Payload" {...(event.payload as Value | null)} />
    </div>
  );
}
