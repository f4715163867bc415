// biome-ignore-all lint/suspicious/noArrayIndexKey: a cell's outputs never move
import { useState } from "react";
import type { ShownCell } from "../generated/widgets/previews/notebooks";
import { confined } from "./Report";
import { Traceback } from "./Traceback";
import { Markdown } from "./values";

export type CellState = Omit<ShownCell, "running"> & { running?: boolean };

export function Cell({ count, parts, running }: CellState) {
  return (
    <div className="ax-cell" aria-current={running ? "step" : undefined}>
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

function Part({ part }: { part: ShownCell["parts"][number] }) {
  if (part.kind === "markdown") return <Markdown html={part.html} />;
  if (part.kind === "picture") return <img src={part.url} alt="The cell's output" />;
  if (part.kind === "html") return <HtmlOutput html={part.html} />;
  if (part.kind === "error") return <Traceback text={part.text} />;
  return <pre data-kind={part.kind}>{part.text}</pre>;
}

const TABLE_STYLE = `<style>
  body { margin: 6px; font: 12px system-ui, sans-serif; }
  table { border-collapse: collapse; }
  th, td { padding: 4px 8px; text-align: right; }
  thead { border-bottom: 1px solid #999; }
</style>`;
const TALLEST = 600;

/** The frame runs no script and loads nothing. It keeps the page's origin only so that it can be measured. */
function HtmlOutput({ html }: { html: string }) {
  const [height, setHeight] = useState(60);
  const measure = ({ contentDocument: page, contentWindow: view }: HTMLIFrameElement) => {
    if (!page || !view) return;
    const scrollbar = view.innerHeight - page.documentElement.clientHeight;
    setHeight(Math.min(page.documentElement.offsetHeight + scrollbar + 2, TALLEST));
  };
  return (
    <iframe
      className="ax-html-output"
      title="The cell's output"
      sandbox="allow-same-origin allow-popups allow-popups-to-escape-sandbox"
      referrerPolicy="no-referrer"
      srcDoc={confined(TABLE_STYLE + html)}
      style={{ height }}
      onLoad={(event) => measure(event.currentTarget)}
    />
  );
}
