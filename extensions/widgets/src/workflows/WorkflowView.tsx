import { useEffect, useState } from "react";
import { Editor } from "../editor/Editor";
import { emptyWorkflow } from "../editor/graph";
import { write } from "../editor/json";
import { useAnswer } from "../editor/useAnswer";
import { PublishButton, useDefining } from "../editor/useDefining";
import { DefinitionHeader } from "../shared/definition";
import { Link, useRequest } from "../shared/host";
import { Alert, Button, Tabs } from "../shared/parts";
import type { ViewProps } from "../shared/view";
import { Revisions } from "./Revisions";
import { Schedules } from "./Schedules";
import { StartForm } from "./StartForm";
import type { Content, WorkflowState } from "./state";
import { useDraft } from "./useDraft";

const BLANK = write(emptyWorkflow("untitled"));

export function WorkflowView({ state, send }: ViewProps<WorkflowState>) {
  const { workflow, schedules, subscriptions } = state;
  const request = useRequest();
  const [chosen, setTab] = useState("content");
  const tab = workflow ? chosen : "content";
  const [starting, setStarting] = useState(false);
  const publishing = useDefining("publish");
  const [draft, setDraft] = useDraft(state.home, workflow?.id);

  const read = useAnswer<Content>("read", workflow && { revision: workflow.revision, workflow: workflow.id });
  // What was just published stays on show until the home's copy of it has been read.
  const [sent, setSent] = useState<Pick<Content, "text" | "revision"> | null>(null);
  // biome-ignore lint/correctness/useExhaustiveDependencies: it is the arrival that matters
  useEffect(() => setSent(null), [read.result]);
  const published = sent ?? read.result ?? (workflow ? null : { text: BLANK, revision: null });
  const text = draft?.text ?? published?.text;

  function edit(next: string) {
    publishing.dismiss();
    setDraft(
      next === published?.text
        ? null
        : { text: next, base: draft ? draft.base : (published?.revision ?? null) },
    );
  }
  async function publish(replace: boolean) {
    const defined = await publishing.define({ text, base: draft?.base ?? null }, replace);
    if (!defined || text === undefined) return;
    setSent({ text, revision: defined.revision });
    setDraft((now) => (now && now.text !== text ? { ...now, base: defined.revision } : null));
  }
  async function restore(revision: number) {
    const { result } = await request("read", { workflow: workflow?.id, revision });
    if (result) edit((result as Content).text);
    setTab("content");
  }

  const isFunction = workflow?.style === "function";
  const tabs = [
    { kind: "content", label: isFunction ? "Source" : "Editor" },
    { kind: "triggers", label: "Triggers", badge: schedules.rows.length + subscriptions.length },
    { kind: "revisions", label: "Revisions" },
  ];
  return (
    <section aria-label="Workflow">
      <DefinitionHeader
        noun="workflow"
        definition={workflow && { ...workflow, name: workflow.title }}
        send={send}
      >
        <Button onClick={() => setStarting(!starting)}>Start a run…</Button>
      </DefinitionHeader>
      <Alert message={read.refusal} />
      {starting && read.result && (
        <StartForm content={read.result} hasDraft={Boolean(draft)} close={() => setStarting(false)} />
      )}
      <Tabs
        label="Parts of the workflow"
        tabs={workflow ? tabs : tabs.slice(0, 1)}
        current={tab}
        choose={setTab}
      />
      {/* Hidden, not removed, so that undo and what was typed outlast a look at another tab. */}
      <div hidden={tab !== "content"}>
        {publishing.notice(() => publish(true))}
        {isFunction ? (
          <Source content={read.result} />
        ) : (
          text !== undefined && (
            <Editor text={text} onChange={edit} actions={state.actions}>
              {draft && <span className="ax-muted">Unpublished changes</span>}
              {draft && published && <Button onClick={() => edit(published.text)}>Discard</Button>}
              <PublishButton
                disabled={publishing.busy || (!draft && workflow !== null)}
                onClick={() => publish(false)}
              />
            </Editor>
          )
        )}
      </div>
      <div hidden={tab !== "triggers"}>
        {workflow && <Schedules {...schedules} send={send} suggestedName={workflow.id} />}
        <Subscriptions rows={subscriptions} />
      </div>
      {tab === "revisions" && <Revisions revisions={state.revisions} restore={isFunction ? null : restore} />}
    </section>
  );
}

function Source({ content }: { content: Content | null }) {
  return (
    <>
      {content?.note && (
        <div className="ax-notice" data-status="">
          {content.note}
        </div>
      )}
      <pre className="ax-wf-source">{content?.text}</pre>
    </>
  );
}

function Subscriptions({ rows }: { rows: WorkflowState["subscriptions"] }) {
  return (
    <section className="ax-wf-part" aria-label="Subscriptions">
      <strong>Events</strong>
      {rows.length === 0 && (
        <span className="ax-muted">
          No event starts it. Add a subscription under Events, or with <code>ax.subscribe</code>.
        </span>
      )}
      {rows.map(({ name, enabled, types, filter }) => (
        <div key={name} className="ax-facts">
          <span>
            <Link to="subscription" args={{ name }}>
              {name}
            </Link>
          </span>
          <code>{types.join(", ") || "any type"}</code>
          {filter && <code>{filter}</code>}
          {!enabled && <span>paused</span>}
        </div>
      ))}
    </section>
  );
}
