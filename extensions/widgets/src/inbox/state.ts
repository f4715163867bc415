import type { Listed } from "../files/previews";
import type { Page, Values } from "../shared/view";

/** Numbers and objects travel as text, both ways: the engine converts and checks every answer. */
export interface Field {
  name: string;
  label: string;
  description: string | null;
  control: "text" | "textarea" | "number" | "json" | "boolean" | "choice" | "select";
  required: boolean;
  initial: string;
  options: [value: string, label: string][];
}

export interface Attachment extends Listed {
  digest: string;
}

export interface Vote {
  /** Null for a work item that lapsed. */
  by: string | null;
  vote: "approve" | "reject";
  reason: string;
  at: string;
}

export interface Task {
  id: string;
  kind: "task" | "gate";
  status: "open" | "claimed" | "delegated";
  title: string;
  subject: string;
  priority: string | null;
  assignee: string | null;
  created_at: string;
  due_at: string | null;
  claim_due_at: string | null;
  description: string | null;
  /** Made from Markdown by axiom_nb/widgets/text.py, which lets no HTML, image or unsafe link through. */
  body_html: string;
  values: Values;
  files: Attachment[];
  /** How many did not fit into `files`. */
  more_files: number;
  form: Field[];
  quorum: { required: number; of: number } | null;
  votes: Vote[];
}

export interface Viewer {
  /** The name under which answers are given. */
  me: string;
  /** An owner sees every task, and can end anybody's claim. */
  is_owner: boolean;
}

export interface InboxState extends Page<Task>, Viewer {
  filters: string[];
  /** The task to begin at. */
  linked?: string | null;
}

/** What has been typed for a task. `reason` is null unless the task is being rejected. */
export interface Draft {
  answers: ReadonlyMap<string, string>;
  reason: string | null;
}

export const approvals = (task: Task) => task.votes.filter(({ vote }) => vote === "approve").length;

export const ownVote = (task: Task, { me }: Viewer) => task.votes.find(({ by }) => by === me);
