import type { HeartbeatSummary, NoticeSummary } from "../generated/services/read_models/operations";
import type { NoticesState } from "../generated/widgets/notices/pages";
import { NewButton } from "../shared/definition";
import { counted, duration } from "../shared/format";
import { Link } from "../shared/host";
import { Empty, Header, Status, Time } from "../shared/parts";
import type { ViewProps } from "../shared/view";
import { MailAccount } from "./MailAccount";
import { OCCASIONS } from "./occasions";
import "./notices.css";

export function NoticeList({ state }: ViewProps<NoticesState>) {
  const { notices, heartbeat } = state;
  return (
    <section aria-label="Notices">
      <Header title="Notices" facts="Whom to tell when something needs a person">
        <NewButton page="notice">New notice</NewButton>
      </Header>
      {notices.length > 0 ? (
        <ul className="ax-notice-list">
          {notices.map((notice) => (
            <Notice key={notice.name} notice={notice} />
          ))}
        </ul>
      ) : (
        <Empty title="Nobody is told when something fails">
          Press “New notice” to get a mail or a chat message when a run or a schedule fails.
        </Empty>
      )}
      <div className="ax-ruled">
        <Header title="Mail account" facts="Sends the notices and reports that go to plain mail addresses" />
        <div className="ax-padded">
          <MailAccount isOptional version={JSON.stringify(state.mail_account)} />
        </div>
      </div>
      <div className="ax-ruled">
        <Header title="Heartbeat" facts="Lets an outside service alert you if this process dies">
          {!heartbeat && <NewButton page="heartbeat">Set up a heartbeat</NewButton>}
        </Header>
        {heartbeat && <Heartbeat heartbeat={heartbeat} />}
      </div>
    </section>
  );
}

const statusOf = (each: { paused: boolean; error: string | null }) =>
  each.paused ? "paused" : each.error ? "failing" : "active";

function Notice({ notice }: { notice: NoticeSummary }) {
  const { name, recipients, on, workflows, last_sent_at, unsent, error } = notice;
  return (
    <li>
      <div className="ax-row ax-wrap">
        <Link to="notice" args={{ name }}>
          {name}
        </Link>
        <Status status={statusOf(notice)} />
        <span className="ax-grow" />
        <span className="ax-muted">
          {last_sent_at ? (
            <>
              Last sent <Time iso={last_sent_at} />
            </>
          ) : (
            "Nothing sent yet"
          )}
        </span>
      </div>
      <div>{recipients}</div>
      <div className="ax-muted">
        Is told of {on.map((each) => OCCASIONS[each][0]).join(", ")}
        {workflows && `, only for ${workflows.join(", ") || "nothing"}`}.
      </div>
      {(unsent > 0 || error) && (
        <div className="ax-notice-fault">
          {unsent > 0 && `${counted(unsent, "message")} not yet sent. `}
          {error}
        </div>
      )}
    </li>
  );
}

function Heartbeat({ heartbeat }: { heartbeat: HeartbeatSummary }) {
  const { service, every_seconds, called_at, error } = heartbeat;
  return (
    <ul className="ax-notice-list">
      <li>
        <div className="ax-row ax-wrap">
          <Link to="heartbeat" args={{ name: "heartbeat" }}>
            {service}, every {duration(every_seconds * 1000)}
          </Link>
          <Status status={statusOf(heartbeat)} />
          <span className="ax-grow" />
          <span className="ax-muted">
            {called_at ? (
              <>
                Last called <Time iso={called_at} />
              </>
            ) : (
              "Not called yet"
            )}
          </span>
        </div>
        {error && <div className="ax-notice-fault">{error}</div>}
      </li>
    </ul>
  );
}
