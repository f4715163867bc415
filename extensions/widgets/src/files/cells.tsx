// biome-ignore-all lint/suspicious/noArrayIndexKey: a cell's outputs never move
import { Markdown } from "./values";

export type CellPart =
  | { kind: "text" | "source" | "error"; text: string }
  | { kind: "markdown"; html: string }
  | { kind: "picture"; url: string };

export interface CellState {
  count: number | null;
  parts: CellPart[];
  running?: boolean;
}

export function Cell({ count, parts, running }: CellState) {
  return (
    <div className="ax-cell" aria-current={running && "step"}>
      <code className="ax-muted">
        {parts[0]?.kind === "source" && `[${running ? "*" : (count ?? " ")}]:`}
      </code>
      <div className="ax-stack">
        {parts.map((part, position) => (
          <Part key={position} part={part} />
        ))}
      </div>
    </div>
  );
}

function Part({ part }: { part: CellPart }) {
  if (part.kind === "markdown") return <Markdown html={part.html} />;
  if (part.kind === "picture") return <img src={part.url} alt="The cell's output" />;
  return (
    <pre data-kind={part.kind} data-status={part.kind === "error" ? "failed" : undefined}>
      {part.text}
    </pre>
  );
}
