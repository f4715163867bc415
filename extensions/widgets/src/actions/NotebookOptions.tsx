// biome-ignore-all lint/suspicious/noTemplateCurlyInString: that is how a secret is named
import { useState } from "react";
import { useAnswer } from "../editor/useAnswer";
import type { NotebookSettings as Options } from "../generated/widgets/definitions/action_form";
import { Check, Select, Setting, TextSetting } from "../shared/controls";

export function NotebookPicker(props: {
  label: string;
  hint: string;
  folder: string;
  value: string;
  set: (path: string) => void;
}) {
  // A notebook may have been made since the list was read, so the list is read again when it gets the focus.
  const [visits, setVisits] = useState(0);
  const paths = useAnswer<string[]>("notebooks", {}, 0, visits).result ?? [];
  return (
    <Setting name={props.label} hint={`A path from ${props.folder}. ${props.hint}`}>
      {/* biome-ignore lint/a11y/noStaticElementInteractions: it only notices the focus of the controls inside */}
      <div className="ax-row" onFocus={() => setVisits(visits + 1)}>
        <input
          className="ax-input"
          data-code
          aria-label={props.label}
          spellCheck={false}
          value={props.value}
          onChange={(event) => props.set(event.currentTarget.value)}
        />
        <Select
          key={props.value}
          label="Choose a notebook"
          none={paths.length ? "Choose…" : "No notebooks here"}
          value=""
          options={paths}
          choose={props.set}
        />
      </div>
    </Setting>
  );
}

export function NotebookOptions({ options, set }: { options: Options; set: (options: Options) => void }) {
  const check = (key: "exact" | "fork" | "report" | "code", label: string) => (
    <Check on={options[key]} set={(on) => set({ ...options, [key]: on })}>
      {label}
    </Check>
  );
  const text = (key: "title" | "to") => ({
    value: options[key],
    set: (value: string) => set({ ...options, [key]: value }),
  });
  return (
    <>
      <Setting name="Values">{check("exact", "Exact: arrays, dates and models keep their types")}</Setting>
      <Setting name="Kernel">
        {check("fork", "Start it as a copy of a kernel that is ready, which is quicker")}
      </Setting>
      <Setting name="Report">
        {check("report", "Publish the executed notebook on the run's subject")}
        {options.report && check("code", "Show its code")}
      </Setting>
      {options.report && (
        <>
          <TextSetting name="Report's title" hint="{region} stands for that parameter." {...text("title")} />
          <TextSetting
            name="Send it to"
            code
            lines={1}
            hint="An Apprise address on each line, such as ${secret:TEAM_MAIL}. If empty, it is not sent."
            {...text("to")}
          />
        </>
      )}
    </>
  );
}
