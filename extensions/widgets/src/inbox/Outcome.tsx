import type { ReactNode } from "react";
import { Time } from "../shared/parts";
import { isDecision, ownVote, type Task, type Viewer } from "./state";

/** The word for how a task stands, and the status whose colour it takes. */
export function standing(task: Task): [word: string, status: string] {
  if (task.asked_again) return ["not accepted", "waiting"];
  if (task.status === "completed") return [isDecision(task) ? "approved" : "answered", "completed"];
  if (task.status === "faulted") return ["not applied", "failed"];
  return [task.status === "cancelled" ? "withdrawn" : task.status, task.status];
}

/** What became of a task, or of the viewer's vote. It is all read from the home, so it is never a guess. */
export function Outcome({ task, viewer }: { task: Task; viewer: Viewer }) {
  const vote = ownVote(task, viewer);
  const voted = vote && `You voted ${vote.vote === "approve" ? "in favour" : "against"}.`;
  if (!task.ended_at) {
    return voted ? (
      <Statement status="active" headline={voted} task={task}>
        It is not decided yet. The outcome will appear here.
      </Statement>
    ) : null;
  }
  const [word, colour] = standing(task);
  // Green or red would look like a verdict on the viewer's own vote.
  const wasOutvoted = vote && (vote.vote === "approve") !== (task.status === "completed");
  const status = wasOutvoted ? "active" : colour;
  const isByOnePerson = task.assignee && !task.quorum && ["completed", "rejected"].includes(task.status);
  const by =
    isByOnePerson && !task.asked_again ? ` by ${task.assignee === viewer.me ? "you" : task.assignee}` : "";
  return (
    <Statement status={status} headline={`${word.charAt(0).toUpperCase()}${word.slice(1)}${by}.`} task={task}>
      {[voted, explanation(task)].filter(Boolean).join(" ")}
      <div className="ax-muted">
        <Time iso={task.ended_at} />
      </div>
    </Statement>
  );
}

function explanation(task: Task) {
  if (task.asked_again) return "The workflow found a fault in this answer, and has asked again.";
  if (task.status === "expired") return "Its time ran out before it was decided.";
  if (task.status === "cancelled") return "The run no longer needs an answer.";
  // The reasons of a vote are listed with the votes.
  return task.reason && !task.quorum ? `Reason: ${task.reason}` : "";
}

function Statement(props: { status: string; headline: string; task: Task; children: ReactNode }) {
  return (
    <div className="ax-outcome" data-status={props.status}>
      <strong>{props.headline}</strong>{" "}
      <div>
        “{props.task.title}” for {props.task.subject}.
      </div>{" "}
      {props.children}
    </div>
  );
}
