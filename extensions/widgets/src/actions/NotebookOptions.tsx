// biome-ignore-all lint/suspicious/noTemplateCurlyInString: that is how a secret is named
import { Check, Setting, TextSetting } from "../shared/controls";

/** From `_notebook_options` in axiom_nb/widgets/action_form.py. */
export interface Options {
  exact: boolean;
  fork: boolean;
  report: boolean;
  title: string;
  /** An address on each line. */
  to: string;
  code: boolean;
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
      <Setting name="Kernel">{check("fork", "Fork it from a warm parent, which is quicker")}</Setting>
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
