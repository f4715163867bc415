import { Fragment, type KeyboardEvent, type ReactNode } from "react";
import { moment } from "./format";
import type { Page, Send, Values } from "./view";
import "./base.css";

export function Header(props: { title: string; status?: string; facts?: ReactNode; children?: ReactNode }) {
  return (
    <header className="ax-header">
      <div className="ax-grow">
        <div className="ax-row">
          <h3 className="ax-title">{props.title}</h3>
          {props.status && <Status status={props.status} />}
        </div>
        {props.facts && <div className="ax-facts">{props.facts}</div>}
      </div>
      {props.children}
    </header>
  );
}

export function Status({ status }: { status: string }) {
  return (
    <span className="ax-status" data-status={status}>
      {status}
    </span>
  );
}

export function Time({ iso }: { iso: string }) {
  return (
    <time dateTime={iso} title={iso}>
      {moment(iso)}
    </time>
  );
}

export function Alert({ message }: { message: string | undefined }) {
  return message ? (
    <div className="ax-notice" data-status="failed" role="alert">
      {message}
    </div>
  ) : null;
}

export function Notices({ sentences }: { sentences: string[] }) {
  return sentences.length === 0 ? null : (
    <div className="ax-notice" data-status="waiting">
      {sentences.join("\n")}
    </div>
  );
}

export function Empty({ title, children }: { title: string; children: ReactNode }) {
  return (
    <div className="ax-empty">
      <strong>{title}</strong>
      <div>{children}</div>
    </div>
  );
}

export function ValueList({ values }: { values: Values }) {
  return values.length === 0 ? null : (
    <dl className="ax-values">
      {values.map(([name, text]) => (
        <Fragment key={name}>
          <dt>{name}</dt>
          <dd>{text}</dd>
        </Fragment>
      ))}
    </dl>
  );
}

export function Button(props: {
  onClick: () => void;
  children: ReactNode;
  label?: string;
  disabled?: boolean;
  tone?: "danger";
}) {
  return (
    <button
      type="button"
      className="ax-button"
      data-tone={props.tone}
      aria-label={props.label}
      title={props.label}
      disabled={props.disabled}
      onClick={props.onClick}
    >
      {props.children}
    </button>
  );
}

export function Form(props: { onSubmit: () => void; className: string; children: ReactNode }) {
  // In a notebook's output the browser's own submitting on Enter does not happen.
  const submitOnEnter = (event: KeyboardEvent) => {
    const isMeant = event.ctrlKey || event.metaKey || event.target instanceof HTMLInputElement;
    if (event.key === "Enter" && isMeant && !event.nativeEvent.isComposing) {
      event.preventDefault();
      props.onSubmit();
    }
  };
  return (
    <form
      className={props.className}
      noValidate
      onKeyDown={submitOnEnter}
      onSubmit={(event) => {
        event.preventDefault();
        props.onSubmit();
      }}
    >
      {props.children}
    </form>
  );
}

export function Submit(props: { children: ReactNode; busy: boolean; tone?: "danger" }) {
  return (
    <button
      type="submit"
      className="ax-button"
      data-tone={props.tone ?? "primary"}
      aria-disabled={props.busy}
      // The second click of a double click could land on the next task's button.
      onClick={(event) => event.detail > 1 && event.preventDefault()}
    >
      {props.children}
    </button>
  );
}

export function Pager({ page, send }: { page: Page<unknown>; send: Send }) {
  const { offset, size, total } = page;
  if (total <= size) return null;
  const end = Math.min(offset + size, total);
  const turn = (label: string, sign: string, to: number, disabled: boolean) => (
    <Button label={label} disabled={disabled} onClick={() => send("turn", { offset: to })}>
      {sign}
    </Button>
  );
  return (
    <nav className="ax-row ax-pager" aria-label="Pages">
      <span className="ax-muted">
        {(offset + 1).toLocaleString()}–{end.toLocaleString()} of {total.toLocaleString()}
      </span>
      {turn("First page", "«", 0, offset === 0)}
      {turn("Previous page", "‹", offset - size, offset === 0)}
      {turn("Next page", "›", end, end === total)}
      {turn("Last page", "»", total, end === total)}
    </nav>
  );
}

export function Tabs(props: {
  label: string;
  tabs: { kind: string; label: string; badge?: number | null }[];
  current: string;
  choose: (kind: string) => void;
}) {
  const { tabs, current, choose } = props;
  const moveByArrow = (event: KeyboardEvent<HTMLElement>, index: number) => {
    const to =
      { ArrowRight: index + 1, ArrowLeft: index - 1, Home: 0, End: tabs.length - 1 }[event.key] ?? -1;
    const tab = tabs[to];
    if (!tab) return;
    event.preventDefault();
    choose(tab.kind);
    event.currentTarget.parentElement?.querySelectorAll("button")[to]?.focus();
  };
  return (
    <div className="ax-tabs" role="tablist" aria-label={props.label}>
      {tabs.map(({ kind, label, badge }, index) => (
        <button
          key={kind}
          type="button"
          role="tab"
          aria-selected={kind === current}
          tabIndex={kind === current ? 0 : -1}
          onClick={() => choose(kind)}
          onKeyDown={(event) => moveByArrow(event, index)}
        >
          {label}
          {badge ? <span className="ax-badge">{badge.toLocaleString()}</span> : null}
        </button>
      ))}
    </div>
  );
}
