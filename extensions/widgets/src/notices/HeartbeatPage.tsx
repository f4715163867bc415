import { useState } from "react";
import type { HeartbeatPageState } from "../generated/widgets/notices/pages";
import { Setting, TextSetting } from "../shared/controls";
import { DefinitionForm, DefinitionHeader, RemovedPage } from "../shared/definition";
import { Alert, Time } from "../shared/parts";
import type { ViewProps } from "../shared/view";

export function HeartbeatPage({ state, send }: ViewProps<HeartbeatPageState>) {
  const { definition, heartbeat } = state;
  // The URL is a secret, so this draft is not kept in the browser's storage.
  const [edited, setEdited] = useState<{ url: string; minutes: string; revision: number | null } | null>(
    null,
  );
  if (state.removed) return <RemovedPage noun="heartbeat" removed={state.removed} />;

  const draft = edited ?? {
    url: "",
    minutes: String((heartbeat?.every_seconds ?? 300) / 60),
    revision: definition?.revision ?? null,
  };
  const now = heartbeat ? `Now: ${heartbeat.service}. Leave this empty to keep that. ` : "";
  return (
    <section aria-label="Heartbeat">
      <DefinitionHeader noun="heartbeat" definition={definition} send={send} />
      <Alert message={heartbeat?.error ?? undefined} />
      <DefinitionForm draft={draft} isEdited={edited !== null} forget={() => setEdited(null)}>
        <TextSetting
          name="URL to call"
          code
          hint={`${now}A service such as Healthchecks gives you one, and alerts you when the calls stop. It is stored encrypted, as a secret.`}
          value={draft.url}
          set={(url) => setEdited({ ...draft, url })}
        />
        <TextSetting
          name="Call it every"
          hint="Minutes."
          value={draft.minutes}
          set={(minutes) => setEdited({ ...draft, minutes })}
        />
        {heartbeat && (
          <Setting name="Last called">
            {heartbeat.called_at ? (
              <Time iso={heartbeat.called_at} />
            ) : (
              "Not yet. It is called while a process executes."
            )}
          </Setting>
        )}
      </DefinitionForm>
    </section>
  );
}
