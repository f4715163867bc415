import { useState } from "react";
import type { SentMessage } from "../generated/services/read_models/operations";
import type { NoticePageState } from "../generated/widgets/notices/pages";
import { Check, Chip, Select, Setting, TextSetting } from "../shared/controls";
import { DefinitionForm, DefinitionHeader, RemovedPage } from "../shared/definition";
import { Link } from "../shared/host";
import { useKept } from "../shared/kept";
import { Alert, Button, Time } from "../shared/parts";
import { useCommand } from "../shared/useCommand";
import type { Send, ViewProps } from "../shared/view";
import { isMail, MailAccount } from "./MailAccount";
import { OCCASIONS, type Occasion } from "./occasions";
import { ADDRESS_HINT, useAddress } from "./useAddress";
import "./notices.css";

interface Draft {
  name: string;
  /** The one that is being edited. */
  revision: number | null;
  on: Occasion[];
  workflows: string[] | null;
  minutes: string;
}

export function NoticePage({ state, send }: ViewProps<NoticePageState>) {
  const { definition, notice } = state;
  const [edited, setEdited, forget] = useKept<Draft | null>(`notice ${definition?.name ?? ""}`, null);
  const [typedAddress, setAddress] = useAddress(`address of notice ${definition?.name ?? ""}`);
  if (state.removed) return <RemovedPage noun="notice" removed={state.removed} />;

  const address = typedAddress ?? state.mailboxes ?? "";
  const draft = edited ?? {
    name: definition?.name ?? "",
    revision: definition?.revision ?? null,
    on: notice?.on ?? state.default_on,
    workflows: notice?.workflows ?? null,
    minutes: String((notice?.summary_after_seconds ?? 300) / 60),
  };
  const edit = (changes: Partial<Draft>) => setEdited({ ...draft, ...changes });
  const isEdited = edited !== null || typedAddress !== null;
  const done = () => {
    forget();
    setAddress(null);
  };
  return (
    <section aria-label="Notice">
      <DefinitionHeader noun="notice" definition={definition} send={send} />
      <Alert message={notice?.error ?? undefined} />
      <DefinitionForm draft={{ ...draft, address }} isEdited={isEdited} forget={done}>
        {!definition && <TextSetting name="Name" value={draft.name} set={(name) => edit({ name })} />}
        <TextSetting
          name="Send to"
          hint={
            <>
              {notice && !address && <div>Now: {notice.recipients}. Leave this empty to keep that.</div>}
              {ADDRESS_HINT} A URL is stored encrypted.
            </>
          }
          value={address}
          set={setAddress}
        />
        {isMail(address) && (
          <Setting name="">
            <MailAccount />
          </Setting>
        )}
        <Setting name="When" hint={draft.on.includes("task") && taskHint(state.has_base_url)}>
          {(Object.keys(OCCASIONS) as Occasion[]).map((each) => (
            <Check
              key={each}
              on={draft.on.includes(each)}
              set={(on) =>
                edit({ on: on ? [...draft.on, each] : draft.on.filter((other) => other !== each) })
              }
            >
              {OCCASIONS[each][1]}
            </Check>
          ))}
        </Setting>
        <Limits names={state.names} chosen={draft.workflows} set={(workflows) => edit({ workflows })} />
        <TextSetting
          name="Summary after"
          hint="Minutes. The first failure is told at once, and the rest when they have stopped for this long."
          value={draft.minutes}
          set={(minutes) => edit({ minutes })}
        />
      </DefinitionForm>
      {definition && (
        <Messages key={definition.revision} rows={state.messages} send={send} isEdited={isEdited} />
      )}
    </section>
  );
}

const taskHint = (hasBaseUrl: boolean) =>
  hasBaseUrl
    ? "By mail, each candidate whose name is a mail address also gets a link of their own."
    : "To give approvers links, set base_url under [server] in the home’s settings.toml.";

function Limits(props: { names: string[]; chosen: string[] | null; set: (chosen: string[] | null) => void }) {
  const { chosen, set } = props;
  return (
    <Setting name="For">
      <Check on={chosen === null} set={(all) => set(all ? null : [])}>
        Every workflow, schedule and source
      </Check>
      {chosen && (
        <div className="ax-row ax-wrap">
          {chosen.map((name) => (
            <Chip key={name} text={name} remove={() => set(chosen.filter((each) => each !== name))} />
          ))}
          <Select
            label="Add a workflow, schedule or source"
            none="Add…"
            value=""
            options={props.names.filter((name) => !chosen.includes(name))}
            choose={(name) => name && set([...chosen, name])}
          />
        </div>
      )}
    </Setting>
  );
}

const STATUSES: Record<SentMessage["status"], [text: string, colour: string]> = {
  pending: ["not yet sent", "waiting"],
  sent: ["sent", "completed"],
  "partly-sent": ["partly sent", "failed"],
  withdrawn: ["dropped", "cancelled"],
};

function Messages({ rows, send, isEdited }: { rows: SentMessage[]; send: Send; isEdited: boolean }) {
  const { run, busy, refusal } = useCommand(send);
  const [wasSent, setWasSent] = useState(false);
  const test = async () => {
    setWasSent(false);
    setWasSent(await run("test"));
  };
  return (
    <div className="ax-ruled">
      <div className="ax-row ax-wrap ax-padded">
        <strong className="ax-grow">{rows.length > 0 ? "Latest messages" : "No messages yet"}</strong>
        <span role="status" className="ax-muted">
          {isEdited ? "Save your changes to test them." : busy ? "Sending…" : wasSent && "The test was sent."}
        </span>
        <Button disabled={busy || isEdited} onClick={test}>
          Send a test
        </Button>
      </div>
      <Alert message={busy ? undefined : refusal?.message} />
      <ul className="ax-notice-list">
        {rows.map((row) => (
          <li key={row.n}>
            <details>
              <summary>
                <span className="ax-status" data-status={STATUSES[row.status][1]}>
                  {STATUSES[row.status][0]}
                </span>{" "}
                {row.title}{" "}
                <span className="ax-muted">
                  {row.person && `to ${row.person}, `}
                  <Time iso={row.created_at} />
                </span>
              </summary>
              <div className="ax-notice-body">{row.body}</div>
              {row.run_id && (
                <Link to="run" args={{ run_id: row.run_id }}>
                  Open the run
                </Link>
              )}
            </details>
            {row.error && <div className="ax-notice-fault">{row.error}</div>}
          </li>
        ))}
      </ul>
    </div>
  );
}
