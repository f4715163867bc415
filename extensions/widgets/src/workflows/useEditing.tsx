/** The editing of a graph on its workflow's page: the draft, what may replace it, and publishing it. */
import { type ReactNode, useEffect, useState } from "react";
import { Editor } from "../editor/Editor";
import { emptyWorkflow } from "../editor/graph";
import { write } from "../editor/json";
import { usePublishing } from "../editor/publishing";
import { useHistory } from "../editor/useHistory";
import type { WorkflowContent, WorkflowState } from "../generated/widgets/definitions/workflows";
import { Button, Time } from "../shared/parts";
import { Question } from "../shared/questions";
import { useDraft } from "./useDraft";

const BLANK = { text: write(emptyWorkflow("untitled")), revision: null };

/** `content` is the newest revision, once it has been read. */
export function useEditing(state: WorkflowState, content: WorkflowContent | null) {
  const { draft, setDraft, other, dropOther } = useDraft(state.home, state.name ?? undefined);
  // What was just published stays on show until the home's copy of it has been read.
  const [sent, setSent] = useState<{ text: string; revision: number } | null>(null);
  useEffect(
    () => setSent((now) => (now && content && content.revision >= now.revision ? null : now)),
    [content],
  );
  const published = sent ?? content ?? (state.name ? null : BLANK);
  const text = draft?.text ?? published?.text;

  const history = useHistory(text ?? "", (next) =>
    setDraft((now) =>
      next === published?.text ? null : { text: next, base: now ? now.base : (published?.revision ?? null) },
    ),
  );
  const publishing = usePublishing(history, { base: draft?.base ?? null }, ({ revision }, text) => {
    setSent({ text, revision });
    setDraft((now) => (now && now.text !== text ? { text: now.text, base: revision } : null));
  });

  const [replacement, setReplacement] = useState<{ text: string; question: string; button: string } | null>(
    null,
  );
  /** Puts other text in the editor, as a step that can be undone. It asks first if there is a draft. */
  const replace = (text: string, question: string, button: string) =>
    draft ? setReplacement({ text, question, button }) : history.change(text);

  let notice: ReactNode = publishing.notice;
  if (replacement && draft) {
    const agree = () => {
      history.change(replacement.text);
      setReplacement(null);
    };
    notice = (
      <Question button={replacement.button} agree={agree} cancel={() => setReplacement(null)}>
        {replacement.question} Undo brings them back while this page is open.
      </Question>
    );
  }
  const offer = other && (
    <div className="ax-question" data-status="" role="status">
      <div>
        <span>
          Another browser tab has unpublished changes to {state.name ? "this" : "a new"} workflow
          {other.edited_at && (
            <>
              , from <Time iso={other.edited_at} />
            </>
          )}
          .
        </span>
      </div>
      <div className="ax-row">
        <Button
          onClick={() => {
            setDraft({ text: other.text, base: other.base });
            dropOther();
          }}
        >
          Edit them here
        </Button>
        <Button onClick={dropOther}>Discard them</Button>
      </div>
    </div>
  );

  const isJustPublished = publishing.published && publishing.published.revision === published?.revision;
  const editor = text !== undefined && (
    <Editor
      history={history}
      homeVersion={state.callees_version}
      notices={
        <>
          {notice}
          {offer}
        </>
      }
    >
      <span className="ax-muted" role="status">
        {draft ? "Unpublished changes" : isJustPublished && `Published as revision ${published?.revision}`}
      </span>
      {draft && published && (
        <Button onClick={() => replace(published.text, "Discard your unpublished changes?", "Discard them")}>
          Discard…
        </Button>
      )}
      {publishing.button(!draft && state.workflow !== null)}
    </Editor>
  );
  return { editor, hasDraft: draft !== null, replace };
}
