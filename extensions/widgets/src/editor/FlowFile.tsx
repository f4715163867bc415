/** The editor on a file. The other end is extensions/lab/src/flowFiles.ts. */
import { useState } from "react";
import type { ViewProps } from "../shared/view";
import { Editor } from "./Editor";
import { emptyWorkflow } from "./graph";
import { write } from "./json";
import { useAnswer } from "./useAnswer";
import { PublishButton, useDefining } from "./useDefining";

export function FlowFile({ state, send }: ViewProps<{ name: string; text: string }>) {
  const text = state.text.trim() ? state.text : write(emptyWorkflow(state.name));
  const actions = useAnswer<string[]>("actions", {}).result ?? [];
  const { define, busy, notice, dismiss } = useDefining("publish");
  const [published, setPublished] = useState<{ text: string; revision: number }>();

  async function publish(replace: boolean) {
    send("edit", { text });
    const defined = await define({ text }, replace);
    if (defined) setPublished({ text, revision: defined.revision });
  }
  function edit(text: string) {
    dismiss();
    send("edit", { text });
  }

  return (
    <div className="ax-ed-file">
      {notice(() => publish(true))}
      <Editor text={text} onChange={edit} actions={actions}>
        <span className="ax-muted" role="status">
          {published?.text === text && `Published as revision ${published.revision}`}
        </span>
        <PublishButton disabled={busy} onClick={() => publish(false)} />
      </Editor>
    </div>
  );
}
