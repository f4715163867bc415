import { useState } from "react";
import "./traceback.css";

const SHOWN_LINES = 24;

/** Code keeps its lines, and only scrolls sideways. A long traceback shows its end until it is unfolded. */
export function Traceback({ text }: { text: string }) {
  const [isWhole, setWhole] = useState(false);
  const lines = text.trimEnd().split("\n");
  const hidden = isWhole ? 0 : Math.max(lines.length - SHOWN_LINES, 0);
  return (
    <div className="ax-traceback" data-status="failed">
      {hidden > 0 && (
        <button type="button" className="ax-link" onClick={() => setWhole(true)}>
          Show {hidden.toLocaleString()} earlier {hidden === 1 ? "line" : "lines"}
        </button>
      )}
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it */}
      <pre tabIndex={0}>{lines.slice(hidden).join("\n")}</pre>
    </div>
  );
}

/** An error's message, which wraps between words, and then its traceback. */
export function ErrorBlock({ message, traceback }: { message: string; traceback: string | null }) {
  return (
    <figure className="ax-error" aria-label="Error" data-status="failed">
      <figcaption>{message}</figcaption>
      {traceback && <Traceback text={traceback} />}
    </figure>
  );
}
