/** The other end is axiom_nb/widgets/definitions/action_options.py. */
import { DurationSetting } from "../editor/inputs";
import { asObject } from "../editor/json";
import { Settings } from "../editor/Settings";
import type { ActionOptions } from "../generated/widgets/definitions/action_options";
import type { ActionDraft } from "../generated/widgets/definitions/actions";
import { Check, Select, Setting, TextSetting } from "../shared/controls";

export function Options(props: {
  stored: ActionDraft;
  /** The names of the action's inputs. */
  inputs: string[];
  options: ActionOptions;
  set: (options: ActionOptions) => void;
}) {
  const { options, stored } = props;
  const edit = (changes: Partial<ActionOptions>) => props.set({ ...options, ...changes });
  const text = (key: "cached_for" | "depends_on" | "concurrency") => ({
    value: options[key],
    set: (value: string) => edit({ [key]: value }),
  });
  const firstRetry = stored.form.options.retry ?? { maxAttempts: 3 };
  return (
    <>
      <Setting name="Retry">
        <Check on={options.retry !== null} set={(on) => edit({ retry: on ? firstRetry : null })}>
          Try again when it fails
        </Check>
        {options.retry && (
          <div className="ax-ed-form ax-ed-columns">
            <Settings
              settings={stored.retry_settings}
              value={options.retry}
              known={{ names: {} }}
              onChange={(retry) => edit({ retry: asObject(retry) })}
            />
          </div>
        )}
      </Setting>
      <Setting name="Cache">
        <Check on={options.is_cached} set={(is_cached) => edit({ is_cached })}>
          Reuse the earlier result while the action and its inputs are the same
        </Check>
        {options.is_cached && (
          <Check on={options.is_cache_shared} set={(is_cache_shared) => edit({ is_cache_shared })}>
            Reuse it for other subjects too
          </Check>
        )}
      </Setting>
      {options.is_cached && (
        <>
          <DurationSetting
            name="Reuse it for"
            hint="Such as 12 hours. If empty, there is no limit."
            {...text("cached_for")}
          />
          <TextSetting
            name="Files it reads"
            code
            lines={1}
            hint={`It runs again when one of these changes. A path or a pattern such as data/*.csv on each line, from ${stored.cache_folder}.`}
            {...text("depends_on")}
          />
        </>
      )}
      <TextSetting
        name="At once"
        hint="The most steps of this action that run at the same time. If empty, there is no limit."
        {...text("concurrency")}
      />
      {(options.concurrency || options.concurrency_key) && (
        <Setting name="Counted for" hint="With an input, each of its values has that limit to itself.">
          <Select
            label="Counted for"
            none="All steps together"
            value={options.concurrency_key}
            options={props.inputs}
            choose={(concurrency_key) => edit({ concurrency_key })}
          />
        </Setting>
      )}
    </>
  );
}
