/** A workflow that is edited elsewhere: a function's source, or a notebook's cells. */
import { useState } from "react";
import type { WorkflowContent } from "../generated/widgets/definitions/workflows";
import { jupyterLab } from "../shared/lab";
import { Alert, Button } from "../shared/parts";

export function Source({ content }: { content: WorkflowContent }) {
  const { note, text, cells, notebook } = content;
  const [refusal, setRefusal] = useState<string | null>(null);
  const lab = jupyterLab();
  return (
    <div className="ax-wf-part">
      <div className="ax-wrap">
        <span className="ax-grow ax-muted">{note}</span>
        {notebook && lab && (
          <Button onClick={() => lab.open(notebook).then(setRefusal)}>Open the notebook</Button>
        )}
      </div>
      <Alert message={refusal ?? undefined} />
      {!notebook && <pre className="ax-wf-source">{text}</pre>}
      {cells.map(({ number, is_code, source }) => (
        <div key={number} className="ax-wf-cell">
          <span className="ax-muted">cell {number}</span>
          {is_code ? <pre className="ax-wf-source">{source}</pre> : <div>{source}</div>}
        </div>
      ))}
    </div>
  );
}
