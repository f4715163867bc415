import { useContext, useState } from "react";
import { Navigation, useRequest } from "../shared/host";
import { Alert, Button } from "../shared/parts";

interface Props {
  step: string;
  label: string;
  /** What upgrading would change, as the end of a button's label, or "" if nothing. */
  upgrade: string;
  /** Whether the step can be done again by itself. */
  offersOnly?: boolean;
}

export function Fork({ step, label, upgrade, offersOnly }: Props) {
  const request = useRequest();
  const open = useContext(Navigation);
  const [busy, setBusy] = useState(false);
  const [refusal, setRefusal] = useState<string>();
  const fork = async (options: { upgrade: boolean; only: boolean }) => {
    setBusy(true);
    const { refusal, result } = await request("fork", { step, ...options });
    setBusy(false);
    setRefusal(refusal?.message);
    if (!refusal) open?.("run", { run_id: result });
  };
  const choice = (label: string, withUpgrade: string, only: boolean, meaning: string) => (
    <div className="ax-wrap">
      <Button disabled={busy} onClick={() => fork({ upgrade: false, only })}>
        {label}
      </Button>
      {upgrade && (
        <Button disabled={busy} onClick={() => fork({ upgrade: true, only })}>
          {withUpgrade} {upgrade}
        </Button>
      )}
      <span className="ax-muted">{meaning}</span>
    </div>
  );
  return (
    <>
      {choice(label, "Fork", false, "A new run keeps earlier results and does the rest again.")}
      {offersOnly &&
        choice(
          "Redo only this step",
          "Redo it",
          true,
          "A new run repeats only it and the steps that it changes.",
        )}
      <Alert message={refusal} />
    </>
  );
}
