import { type KeyboardEvent, useState } from "react";
import { useAnswer } from "../editor/useAnswer";
import type { MailAccountFacts, MailSettings } from "../generated/services/operations/mail_account";
import { ChoiceField, TextField } from "../schedules/Field";
import { useRequest } from "../shared/host";
import { useKept } from "../shared/kept";
import { Alert, Button } from "../shared/parts";
import { Question } from "../shared/questions";
import { useCommand } from "../shared/useCommand";
import "./notices.css";

const BLANK: MailSettings = { sender: "", server: "", user: "", encryption: "starttls" };
const ENCRYPTIONS: [MailSettings["encryption"], string][] = [
  ["starttls", "STARTTLS (usual, port 587)"],
  ["ssl", "SSL (port 465)"],
  ["insecure", "None (port 25)"],
];

/** Whether the text is plain mail addresses, which are sent to through the home's mail account. */
export const isMail = (text: string) => text.includes("@") && !text.includes(":");

/**
 * The account that the home sends mail from. Unless `isOptional`, its form is open while there is none.
 * It is read again when `version` changes.
 * The other end is axiom_nb/widgets/notices/mail.py.
 */
export function MailAccount({
  isOptional,
  version,
  saved,
}: {
  isOptional?: boolean;
  version?: string;
  saved?: () => void;
}) {
  const request = useRequest();
  const [changes, setChanges] = useState(0);
  const [typed, setTyped, forget] = useKept<MailSettings | null>("mail account", null);
  const [isRemoving, setRemoving] = useState(false);
  const [outcome, setOutcome] = useState("");
  const { result: account } = useAnswer<MailAccountFacts>("mail_account", {}, 0, `${changes} ${version}`);
  const removal = useCommand(async (...command) => (await request(...command)).refusal);
  if (!account) return null;

  const { settings, users } = account;
  const finish = (told: string) => {
    forget();
    setRemoving(false);
    setOutcome(told);
    setChanges(changes + 1);
  };
  if (typed || !(settings || isOptional || outcome)) {
    return (
      <AccountForm
        settings={typed ?? BLANK}
        change={setTyped}
        cancel={settings || isOptional ? () => finish("") : undefined}
        done={(sender) => {
          finish(`A test was sent to ${sender}.`);
          saved?.();
        }}
      />
    );
  }
  return (
    <section className="ax-stack" aria-label="Mail account">
      <div className="ax-wrap">
        <span className="ax-grow">
          {settings ? `Mail is sent from ${settings.sender}.` : "There is no account to send mail from."}{" "}
          <span role="status">{outcome}</span>
        </span>
        <Button onClick={() => setTyped(settings ?? BLANK)}>
          {settings ? "Change the account" : "Set up an account"}
        </Button>
        {settings && isOptional && <Button onClick={() => setRemoving(true)}>Remove…</Button>}
      </div>
      {isRemoving && (
        <Question
          button="Remove the account"
          agree={async () => (await removal.run("mail_account_remove")) && finish("It was removed.")}
          cancel={() => setRemoving(false)}
        >
          {users.length > 0 ? `Without it, ${users.join(" and ")} cannot be sent.` : "Nothing uses it."}
        </Question>
      )}
      <Alert message={removal.refusal?.message} />
    </section>
  );
}

function AccountForm(props: {
  settings: MailSettings;
  change: (settings: MailSettings) => void;
  cancel?: () => void;
  done: (sender: string) => void;
}) {
  const { settings } = props;
  const request = useRequest();
  const { run, busy, refusal } = useCommand(async (...command) => (await request(...command)).refusal);
  // It is no part of the draft that the browser keeps.
  const [password, setPassword] = useState("");
  const faults = new Map(Object.entries(refusal?.fields ?? {}));
  const bound = (key: keyof MailSettings) => ({
    value: settings[key],
    fault: faults.get(key),
    set: (text: string) => props.change({ ...settings, [key]: text }),
  });
  const save = async () =>
    (await run("mail_account_save", { settings, password })) && props.done(settings.sender);
  // It may be inside another form, which Enter must not send.
  const saveOnEnter = (event: KeyboardEvent) => {
    if (event.key !== "Enter" || !(event.target instanceof HTMLInputElement)) return;
    event.preventDefault();
    event.stopPropagation();
    save();
  };
  return (
    <fieldset className="ax-mail-account" aria-label="Mail account" onKeyDown={saveOnEnter}>
      <span>
        <strong>Which account should send the mail?</strong> You give it once for this project, and it is
        stored encrypted.
      </span>
      <div className="ax-sc-grid">
        <TextField label="Your mail address" placeholder="you@example.com" {...bound("sender")} />
        <TextField
          label="Password"
          hint="Gmail and some others need an app password."
          isSecret
          fault={faults.get("password")}
          value={password}
          set={setPassword}
        />
        <TextField
          label="Mail server"
          hint="Leave it empty for Gmail, Yahoo, Fastmail and the like."
          placeholder="smtp.example.com"
          {...bound("server")}
        />
        {settings.server && <ChoiceField label="Encryption" options={ENCRYPTIONS} {...bound("encryption")} />}
        {settings.server && <TextField label="User name" placeholder={settings.sender} {...bound("user")} />}
      </div>
      <Alert message={busy || faults.size > 0 ? undefined : refusal?.message} />
      <div className="ax-wrap">
        <Button disabled={busy} onClick={save}>
          Send a test and save
        </Button>
        {props.cancel && <Button onClick={props.cancel}>Cancel</Button>}
        <span className="ax-muted" role="status">
          {busy && "Sending…"}
        </span>
      </div>
    </fieldset>
  );
}
