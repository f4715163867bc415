/** The editor on a file. The other end is extensions/lab/src/flowFiles.ts. */
import { type FocusEvent, useState } from "react";
import type { ViewProps } from "../shared/view";
import { Editor } from "./Editor";
import { emptyWorkflow } from "./graph";
import { write } from "./json";
import { usePublishing } from "./publishing";
import { useHistory } from "./useHistory";

export function FlowFile({ state, send }: ViewProps<{ name: string; text: string }>) {
  const text = state.text.trim() ? state.text : write(emptyWorkflow(state.name));
  const history = useHistory(text, (text) => send("edit", { text }));
  const { notice, published, button } = usePublishing(history, {});

  // Nothing tells a file's editor of a new definition, so it asks whenever the user comes back to it.
  const [visits, setVisits] = useState(0);
  const countVisit = ({ currentTarget, relatedTarget }: FocusEvent) =>
    currentTarget.contains(relatedTarget) || setVisits(visits + 1);

  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: it only notices the focus of the controls inside
    <div className="ax-ed-file" onFocus={countVisit}>
      <Editor history={history} homeVersion={visits} notices={notice}>
        <span className="ax-muted" role="status">
          {published?.text === text && `Published as revision ${published.revision}`}
        </span>
        {button()}
      </Editor>
    </div>
  );
}
