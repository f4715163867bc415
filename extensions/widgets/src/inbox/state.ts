import type { InboxState, InboxTask as Task } from "../generated/widgets/inbox/page";
import type { ShownRecord } from "../generated/widgets/inbox/values";

export type { TaskContents } from "../generated/widgets/inbox/contents";
export type { FormField as Field } from "../generated/widgets/inbox/forms";
export type { ValueFile as TaskFile } from "../generated/widgets/previews/attachments";
export type { InboxState, ShownRecord, Task };
export type ShownValue = ShownRecord["entries"][number][1];
export type Viewer = Pick<InboxState, "me" | "is_owner">;

export const approvals = (task: Task) => task.votes.filter(({ vote }) => vote === "approve").length;

export const ownVote = (task: Task, { me }: Viewer) => task.votes.find(({ by }) => by === me);

/** Whether the answer is yes or no, with no form. */
export const isDecision = (task: Task) => task.kind === "gate" || task.quorum !== null;

export const canAnswer = (task: Task, viewer: Viewer) =>
  !task.ended_at && !ownVote(task, viewer) && (viewer.is_owner || [null, viewer.me].includes(task.assignee));
