// Generated from axiom_nb/widgets/notices/pages by extensions/generate_types.py. Do not edit.
import type { DefinitionFacts as page_DefinitionFacts } from "../definitions/page";
import type { HeartbeatSummary as operations_HeartbeatSummary } from "../../services/read_models/operations";
import type { MailAccountFacts as mail_account_MailAccountFacts } from "../../services/operations/mail_account";
import type { NoticeSummary as operations_NoticeSummary } from "../../services/read_models/operations";
import type { Removed as removal_Removed } from "../../services/editing/removal";
import type { SentMessage as operations_SentMessage } from "../../services/read_models/operations";

export type HeartbeatPageState = {
  definition: page_DefinitionFacts | null;
  removed: removal_Removed | null;
  heartbeat: operations_HeartbeatSummary | null;
};

export type NoticePageState = {
  definition: page_DefinitionFacts | null;
  removed: removal_Removed | null;
  notice: operations_NoticeSummary | null;
  mailboxes: string | null;
  messages: operations_SentMessage[];
  default_on: ("blocked" | "failed" | "late" | "missed" | "task")[];
  names: string[];
  has_base_url: boolean;
};

export type NoticesState = {
  notices: operations_NoticeSummary[];
  mail_account: mail_account_MailAccountFacts;
  heartbeat: operations_HeartbeatSummary | null;
};
