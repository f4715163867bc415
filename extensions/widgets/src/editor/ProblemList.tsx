import { counted } from "../shared/format";
import { Fold } from "./inputs";
import type { Located, Place } from "./problems";

const LISTED = 100;

export function ProblemList(props: { problems: Located[]; none: string; show: (place: Place) => void }) {
  const { problems, show } = props;
  const errors = problems.filter(({ severity }) => severity === "error").length;
  const warnings = problems.length - errors;
  const counts = [errors && counted(errors, "error"), warnings && counted(warnings, "warning")];
  return (
    <section className="ax-ed-problems" aria-label="Problems" data-severity={problems[0]?.severity}>
      {problems.length === 0 ? (
        <span className="ax-muted">{props.none}</span>
      ) : (
        <Fold title={counts.filter(Boolean).join(", ")} note={problems[0]?.message}>
          {problems.slice(0, LISTED).map(({ severity, code, message, place, node_id, edge_id }, index) => (
            <button
              // biome-ignore lint/suspicious/noArrayIndexKey: two problems can be alike
              key={index}
              type="button"
              className="ax-ed-problem"
              data-severity={severity}
              title={code}
              onClick={() => place && show(place)}
            >
              <code>{edge_id ?? node_id ?? "workflow"}</code> {message}
            </button>
          ))}
          {problems.length > LISTED && <span className="ax-muted">And {problems.length - LISTED} more.</span>}
        </Fold>
      )}
    </section>
  );
}
