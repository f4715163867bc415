import type { NoticeChoice } from "../generated/services/read_models/operations";
import { ADDRESS_HINT } from "../notices/useAddress";
import { Check } from "../shared/controls";
import { TextField } from "./Field";

interface Props {
  choices: NoticeChoice[];
  chosen: string[];
  choose: (names: string[]) => void;
  /** Somebody whom no notice tells yet. */
  address: string;
  setAddress: (address: string) => void;
  fault?: string;
}

/** Chooses the notices that tell of a schedule's failures. */
export function WhomToTell({ choices, chosen, choose, address, setAddress, fault }: Props) {
  const set = (name: string, on: boolean) =>
    choose([...chosen.filter((each) => each !== name), ...(on ? [name] : [])]);
  return (
    <>
      {choices.map(({ name, recipients, covers_all }) =>
        covers_all ? (
          <span key={name}>
            The notice {name} <span className="ax-muted">({recipients})</span> tells of it already.
          </span>
        ) : (
          <Check key={name} on={chosen.includes(name)} set={(on) => set(name, on)}>
            <span>
              Tell {name} <span className="ax-muted">({recipients})</span>
            </span>
          </Check>
        ),
      )}
      <TextField
        label={choices.length > 0 ? "Also tell" : "If it fails, tell"}
        placeholder="you@example.com"
        hint={ADDRESS_HINT}
        {...{ fault, value: address, set: setAddress }}
      />
    </>
  );
}
