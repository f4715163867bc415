import { useState } from "react";
import { Select } from "../editor/inputs";
import { useAnswer } from "../editor/useAnswer";
import type { Differences } from "../generated/widgets/definitions/differences";
import type { WorkflowState } from "../generated/widgets/definitions/workflows";
import { moment } from "../shared/format";
import { Alert, Button, Empty } from "../shared/parts";

interface Props {
  revisions: WorkflowState["revisions"];
  restore: ((revision: number) => void) | null;
}

export function Revisions({ revisions, restore }: Props) {
  const [chosen, setChosen] = useState<{ old?: number; new?: number }>({});
  const [old, to] = [chosen.old ?? revisions[1]?.revision, chosen.new ?? revisions[0]?.revision];
  const { result, refusal } = useAnswer<Differences>("compare", old ? { old, new: to } : null);
  if (!old)
    return (
      <Empty title="There is only one revision">Each change makes another, which you can compare here.</Empty>
    );

  const options = revisions.map(
    (each) => [`${each.revision}`, `${each.revision}: ${moment(each.created_at)}`] as const,
  );
  const choice = (label: string, key: "old" | "new", value: unknown) => (
    <Select
      {...{ label, options }}
      value={`${value}`}
      onChange={(revision) => setChosen({ ...chosen, [key]: Number(revision) })}
    />
  );
  return (
    <section className="ax-wf-part" aria-label="Revisions">
      <div className="ax-row ax-wf-compared">
        From {choice("From revision", "old", old)} to {choice("To revision", "new", to)}
        {restore && <Button onClick={() => restore(old)}>Open revision {old} in the editor</Button>}
      </div>
      <Alert message={refusal} />
      {result?.total === 0 && <span className="ax-muted">Nothing differs but layout or order.</span>}
      {result?.changes.map(({ part, change, lines }) => (
        <figure key={part} className="ax-wf-change" aria-label={`${part} ${change}`}>
          <figcaption>
            <b>{part}</b> <span className="ax-muted">{change}</span>
          </figcaption>
          <pre>
            {lines.map((line, index) => (
              // biome-ignore lint/suspicious/noArrayIndexKey: lines can be alike
              <div key={index} data-sign={line[0]}>
                {line === "@" ? "⋯" : `${line[0]} ${line.slice(1)}`}
              </div>
            ))}
          </pre>
        </figure>
      ))}
      {result && result.total > result.changes.length && (
        <span className="ax-muted">And {(result.total - result.changes.length).toLocaleString()} more.</span>
      )}
    </section>
  );
}
