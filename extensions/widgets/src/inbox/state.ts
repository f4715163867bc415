import type { Page, Values } from "../shared/view";

/** Numbers and objects travel as text, both ways: the engine converts and checks every answer. */
export interface Field {
  name: string;
  label: string;
  description: string | null;
  control: "text" | "textarea" | "number" | "json" | "boolean" | "select";
  required: boolean;
  initial: string;
  options: [value: string, label: string][];
}

export interface Task {
  id: string;
  title: string;
  subject: string;
  assignee: string | null;
  created_at: string;
  description: string | null;
  /** Made from Markdown by axiom_nb/widgets/text.py, which lets no HTML, image or unsafe link through. */
  body_html: string;
  values: Values;
  form: Field[];
}

export type InboxState = Page<Task> & { filters: string[] };

/** What has been typed for a task. `reason` is null unless the task is being rejected. */
export interface Draft {
  answers: ReadonlyMap<string, string>;
  reason: string | null;
}
