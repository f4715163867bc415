import { useState } from "react";
import { useAnswer } from "../editor/useAnswer";
import type { WorkflowContent, WorkflowState } from "../generated/widgets/definitions/workflows";
import { Schedules } from "../schedules/Schedules";
import { DefinitionHeader, NewButton, RemovedPage } from "../shared/definition";
import { Link, useRequest } from "../shared/host";
import { Scope, useKept } from "../shared/kept";
import { Alert, Button, Tabs } from "../shared/parts";
import { StaleNotice } from "../shared/stale";
import type { ViewProps } from "../shared/view";
import { Revisions } from "./Revisions";
import { Source } from "./Source";
import { StartForm } from "./StartForm";
import { useEditing } from "./useEditing";
import "./workflows.css";

const CONTENT_LABELS = { graph: "Editor", function: "Source", notebook: "Notebook" };

export function WorkflowView({ state, send }: ViewProps<WorkflowState>) {
  const { workflow, style, schedules, subscriptions, removed } = state;
  const request = useRequest();
  const scope = `workflow ${state.name ?? ""} in ${state.home}`;
  const [chosenTab, setTab] = useKept(`tab of ${scope}`, "content");
  const tab = workflow ? chosenTab : "content";
  const [isStarting, setStarting] = useKept(`starting ${scope}`, false);
  const [refusal, setRefusal] = useState<string>();

  const read = useAnswer<WorkflowContent>(
    "read",
    workflow && { workflow: workflow.name, revision: workflow.revision },
  );
  const { editor, hasDraft, replace } = useEditing(state, read.result);

  async function restore(revision: number) {
    const reply = await request("read", { workflow: state.name, revision });
    setRefusal(reply.refusal?.message);
    if (reply.refusal) return;
    const question = `Put revision ${revision} in the place of your unpublished changes?`;
    replace((reply.result as WorkflowContent).text, question, `Open revision ${revision}`);
    setTab("content");
  }

  // A draft stays in the editor even if its workflow is removed, and can be published again.
  if (removed && !hasDraft) return <RemovedPage noun="workflow" removed={removed} />;
  const tabs = [
    { kind: "content", label: CONTENT_LABELS[style] },
    { kind: "triggers", label: "Triggers", badge: schedules.rows.length + subscriptions.length },
    { kind: "revisions", label: "Revisions" },
  ];
  return (
    <Scope name={scope}>
      <section className="ax-wf" aria-label="Workflow">
        {removed ? (
          <RemovedPage noun="workflow" removed={removed} />
        ) : (
          <DefinitionHeader noun="workflow" definition={workflow} send={send}>
            <Button onClick={() => setStarting(!isStarting)}>Start a run…</Button>
          </DefinitionHeader>
        )}
        <Alert message={refusal ?? read.refusal} />
        {workflow && <StaleNotice kind="workflow" name={workflow.name} file={state.stale} send={send} />}
        {isStarting && workflow && read.result && (
          <StartForm content={read.result} hasDraft={hasDraft} close={() => setStarting(false)} />
        )}
        <div className="ax-wf-parts">
          <Tabs
            label="Parts of the workflow"
            tabs={workflow ? tabs : tabs.slice(0, 1)}
            current={tab}
            choose={setTab}
          />
          {/* These are hidden, not removed, so that what was typed survives a look at another tab. */}
          <div className="ax-wf-content" hidden={tab !== "content"}>
            {style === "graph" ? editor : read.result && <Source content={read.result} />}
          </div>
          <div hidden={tab !== "triggers"}>
            {workflow && <Schedules {...schedules} send={send} />}
            {workflow && <Subscriptions workflow={workflow.name} rows={subscriptions} />}
          </div>
          {tab === "revisions" && (
            <Revisions revisions={state.revisions} restore={style === "graph" ? restore : null} />
          )}
        </div>
      </section>
    </Scope>
  );
}

function Subscriptions({ workflow, rows }: { workflow: string; rows: WorkflowState["subscriptions"] }) {
  return (
    <section className="ax-wf-part" aria-label="Subscriptions">
      <div className="ax-row">
        <strong className="ax-grow">Events</strong>
        <NewButton page="subscription" args={{ start: workflow }}>
          Add a subscription
        </NewButton>
      </div>
      {rows.length === 0 && <span className="ax-muted">No event starts this workflow.</span>}
      {rows.map(({ name, enabled, types, filter, gathering }) => (
        <div key={name} className="ax-facts">
          <span>
            <Link to="subscription" args={{ name }}>
              {name}
            </Link>
          </span>
          <code>{types.join(", ") || "any type"}</code>
          {filter && <code>{filter}</code>}
          {gathering && <span>{gathering}</span>}
          {!enabled && <span>paused</span>}
        </div>
      ))}
    </section>
  );
}
