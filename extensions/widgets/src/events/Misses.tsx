import type { Miss } from "../generated/services/event_explanations";
import { counted } from "../shared/format";
import { Link } from "../shared/host";

const LABELS: Record<Miss["reason"], string> = {
  filter: "filter false",
  paused: "paused",
  "near-miss": "similar type",
  newer: "created later",
  "no-wait": "nothing waiting",
  "other-type": "another type",
};
const LIKELY = ["filter", "paused", "near-miss"];
// Up to this many subscriptions of other types are listed without a click.
const FEW = 3;

/** The subscriptions that an event did not reach, each with the reason. */
export function Misses({ misses, more }: { misses: Miss[]; more: number }) {
  const others = misses.filter((miss) => miss.reason === "other-type");
  const isFolded = others.length > FEW;
  return misses.length === 0 ? null : (
    <section className="ax-ruled ax-padded ax-stack" aria-label="Subscriptions that it did not reach">
      <strong>Subscriptions that it did not reach</strong>
      <List misses={isFolded ? misses.filter((miss) => !others.includes(miss)) : misses} />
      {isFolded && (
        <details className="ax-why">
          <summary className="ax-muted">{counted(others.length, "subscription")} of other types</summary>
          <List misses={others} />
        </details>
      )}
      {more > 0 && <span className="ax-muted">And {more.toLocaleString()} more.</span>}
    </section>
  );
}

function List({ misses }: { misses: Miss[] }) {
  return (
    <ul className="ax-misses">
      {misses.map(({ subscription: name, reason, ...miss }) => (
        <li key={name} aria-label={name}>
          <span className="ax-status" data-status={LIKELY.includes(reason) ? "waiting" : "skipped"}>
            {LABELS[reason]}
          </span>
          <div>
            {miss.is_removed ? (
              `${name} (removed since)`
            ) : (
              <Link to="subscription" args={{ name }}>
                {name}
              </Link>
            )}
            <div>
              {miss.explanation} {miss.has_changed && "It has been edited since."}
            </div>
            {miss.filter && <code className="ax-miss-filter">{miss.filter}</code>}
            {miss.reads.map(({ path, value, meant }) => (
              <div key={path}>
                <code>{path}</code> {value === null ? "is not in this event." : "is "}
                {value !== null && <code>{value}</code>}
                {meant && (
                  <strong>
                    {" "}
                    Did you mean <code>{meant}</code>?
                  </strong>
                )}
              </div>
            ))}
          </div>
        </li>
      ))}
    </ul>
  );
}
