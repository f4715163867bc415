import type { Send } from "../shared/view";
import type { Drawing, OpenAttempt, RunState } from "./state";

const LISTED = 6;

type Measured = Pick<OpenAttempt, "progress" | "cell"> & { cells?: number | null };

/** The share that is done: what the step says, or else that of its cells. */
function shareOf({ progress, cell, cells }: Measured) {
  if (progress) return Math.min((progress[0] ?? 0) / (progress[1] || 1), 1);
  return cell && cells ? (cell - 1) / cells : null;
}

export function Progress(props: Measured) {
  const { progress, cell, cells } = props;
  const share = shareOf(props);
  const words = [
    cell && `cell ${cell}${cells ? ` of ${cells}` : ""}`,
    progress?.map((count) => count.toLocaleString()).join(" of "),
  ].filter(Boolean);
  return words.length === 0 ? null : (
    <span className="ax-row ax-progress">
      {share !== null && <progress aria-label="Progress" value={share} />}
      <span className="ax-muted">{words.join(" · ")}</span>
    </span>
  );
}

/** A line for each running step that has anything to say. */
export function Activity({ attempts, send }: { attempts: OpenAttempt[]; send: Send }) {
  const telling = attempts.filter(({ progress, cell, line }) => progress || cell || line).slice(0, LISTED);
  return telling.length === 0 ? null : (
    <ul className="ax-strip ax-activity" aria-label="Running now">
      {telling.map((attempt) => (
        <li key={attempt.n} className="ax-row">
          <button
            type="button"
            className="ax-link ax-clip"
            onClick={() => send("select", { node: attempt.name, visit: attempt.visit })}
          >
            {attempt.title}
          </button>
          <Progress {...attempt} />
          <code className="ax-grow ax-clip">{attempt.line}</code>
        </li>
      ))}
    </ul>
  );
}

/** Adds each running attempt's progress to its node, unless several attempts are at that node. */
export function withActivity({ drawing, under_way: attempts, queued }: RunState): Drawing {
  const nodes = drawing.nodes.map((node) => {
    const [attempt, another] = attempts.filter(({ name }) => name === node.id);
    if (!attempt && queued.includes(node.id)) return { ...node, status: "queued" };
    if (!attempt || another || !(attempt.progress || attempt.cell)) return node;
    const share = shareOf(attempt);
    const words = attempt.cell ? `cell ${attempt.cell}` : `${Math.floor(100 * (share ?? 0))}%`;
    return { ...node, activity: { words, share } };
  });
  return { ...drawing, nodes };
}
