/** The other end is axiom_nb/widgets/staleness.py. */
import { Alert, Button } from "./parts";
import { useCommand } from "./useCommand";
import type { Send } from "./view";
import { WarningSign, WarningTag } from "./warnings";

interface Props {
  kind: "action" | "schedule" | "workflow";
  name: string;
  /** The name of its notebook's file, if that differs from the stored copy. */
  file: string | null | undefined;
  send: Send;
}

export function StaleNotice({ kind, name, file, send }: Props) {
  const { run, busy, refusal } = useCommand(send);
  return file ? (
    <>
      <div className="ax-notice ax-wrap ax-stale" data-status="waiting" role="status">
        <span className="ax-grow">
          <WarningSign /> <strong>{file}</strong> has changed. The {kind} “{name}” still runs the copy that
          was stored.
        </span>
        <Button disabled={busy} onClick={() => run("store_notebook", { kind, name })}>
          Store the current file
        </Button>
      </div>
      <Alert message={refusal?.message} />
    </>
  ) : null;
}

/** For a row of a list, whose page has the notice. */
export function StaleTag({ file }: Pick<Props, "file">) {
  return file ? <WarningTag title={`${file} has changed since it was stored.`}>stale</WarningTag> : null;
}
