// Generated from axiom_nb/services/operations/mail_account by extensions/generate_types.py. Do not edit.

export type MailAccountFacts = {
  settings: MailSettings | null;
  users: string[];
};

export type MailSettings = {
  sender: string;
  server: string;
  user: string;
  encryption: "insecure" | "ssl" | "starttls";
};
