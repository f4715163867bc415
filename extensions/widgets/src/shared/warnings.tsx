import { type ReactNode, useEffect, useRef, useState } from "react";
import { Button } from "./parts";
import type { Request } from "./view";

/** A triangle with an exclamation mark. The character for it is an emoji in some fonts, and missing in others. */
export function WarningSign({ label }: { label?: string }) {
  return (
    <svg className="ax-warning-sign" viewBox="0 0 16 16" role="img" aria-hidden={!label}>
      <title>{label}</title>
      <path d="M8 1.5 15 14H1z" />
      <path d="M8 6v3.5M8 11.8v.1" />
    </svg>
  );
}

export function WarningTag({ children, title }: { children: ReactNode; title?: string }) {
  return (
    <span className="ax-tag ax-warning-tag" data-status="waiting" title={title}>
      <WarningSign /> {children}
    </span>
  );
}

/** `more` is how many there are besides. */
export function Warnings({ items, more = 0 }: { items: ReactNode[] | null; more?: number }) {
  return items?.length ? (
    <ul className="ax-notice ax-warnings" data-status="waiting" aria-label="Warnings">
      {items.map((item, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: warnings are only ever added at the end
        <li key={index}>
          <WarningSign />
          <span>{item}</span>
        </li>
      ))}
      {more > 0 && <li className="ax-muted">And {more.toLocaleString()} more.</li>}
    </ul>
  ) : null;
}

/** Shows the warnings in a command's reply, until they are dismissed or that command is sent again. */
export function useReplyWarnings(request: Request): [Request, ReactNode] {
  const [latest, setLatest] = useState<{ command: string; warnings: string[] } | null>(null);
  const notice = useRef<HTMLDivElement>(null);
  // The button that was pressed may be at the end of a long form.
  useEffect(() => void (latest && notice.current?.scrollIntoView({ block: "nearest" })), [latest]);
  const watched: Request = async (command, args) => {
    const reply = await request(command, args);
    const { warnings = [] } = reply;
    setLatest((old) => (warnings.length > 0 ? { command, warnings } : old?.command === command ? null : old));
    return reply;
  };
  return [
    watched,
    latest && (
      <div className="ax-reply-warnings" data-status="waiting" role="alert" ref={notice}>
        <Warnings items={latest.warnings} />
        <Button label="Dismiss the warnings" onClick={() => setLatest(null)}>
          ×
        </Button>
      </div>
    ),
  ];
}
