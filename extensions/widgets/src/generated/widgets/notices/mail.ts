// Generated from axiom_nb/widgets/notices/mail by extensions/generate_types.py. Do not edit.
import type { MailAccountFacts as mail_account_MailAccountFacts } from "../../services/operations/mail_account";

export type MailResults = {
  account: mail_account_MailAccountFacts;
};
