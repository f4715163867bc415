import { useState } from "react";
import { useAnswer } from "../editor/useAnswer";
import type { CronPreview } from "../generated/services/read_models/schedules";
import { randomId } from "../shared/format";
import { cronOf, INTERVALS, MONTH_DAYS, type Repeat, type Timing, timingOf, WEEKDAYS } from "./cron";
import { ChoiceField, TextField } from "./Field";

const ZONES = ["UTC", ...Intl.supportedValuesOf("timeZone")];
const REPEATS: [Repeat, string][] = [
  ["minutes", "Every few minutes"],
  ["hourly", "Every hour"],
  ["daily", "Every day"],
  ["weekly", "On certain weekdays"],
  ["monthly", "Every month"],
  ["custom", "By a cron line"],
];
const PREVIEW_PAUSE_MS = 200;

const twoDigits = (count: number) =>
  Array.from({ length: count }, (_, n): [string, string] => [`${n}`, `${n}`.padStart(2, "0")]);

interface When {
  cron: string;
  timezone: string;
}

export function TimePicker({ cron, timezone, change }: When & { change: (changes: Partial<When>) => void }) {
  const timing = timingOf(cron);
  // A line that is being typed may pass through one that the picker could show.
  const [isTyping, setTyping] = useState(timing.repeat === "custom");
  const [zones] = useState(randomId);
  const repeat = isTyping ? "custom" : timing.repeat;
  const set = (changes: Partial<Timing>) => change({ cron: cronOf({ ...timing, ...changes }) });
  const number = (label: string, key: "every" | "hour" | "minute", options: [string, string][]) => (
    <ChoiceField
      {...{ label, options }}
      value={`${timing[key]}`}
      set={(text) => set({ [key]: Number(text) })}
    />
  );
  const chooseRepeat = (chosen: string) => {
    setTyping(chosen === "custom");
    if (chosen !== "custom") set({ repeat: chosen as Repeat });
  };
  const toggleWeekday = (day: number) => {
    const others = timing.weekdays.filter((each) => each !== day);
    if (others.length > 0) set({ weekdays: timing.weekdays.includes(day) ? others : [...others, day] });
  };

  return (
    <div className="ax-sc-when">
      <div className="ax-stack">
        <div className="ax-sc-fields">
          <ChoiceField label="Repeat" options={REPEATS} value={repeat} set={chooseRepeat} />
          {repeat === "minutes" &&
            number(
              "Every",
              "every",
              INTERVALS.map((n) => [`${n}`, n === 1 ? "minute" : `${n} minutes`]),
            )}
          {repeat === "monthly" && (
            <ChoiceField
              label="Day"
              options={MONTH_DAYS.map((day) => [day, day === "L" ? "Last" : day])}
              value={timing.day}
              set={(day) => set({ day })}
            />
          )}
          {["daily", "weekly", "monthly"].includes(repeat) && number("Hour", "hour", twoDigits(24))}
          {repeat !== "minutes" && repeat !== "custom" && number("Minute", "minute", twoDigits(60))}
        </div>
        {repeat === "weekly" && (
          <fieldset className="ax-sc-weekdays" aria-label="Weekdays">
            {WEEKDAYS.map((name, day) => (
              <button
                key={name}
                type="button"
                aria-label={name}
                aria-pressed={timing.weekdays.includes(day)}
                onClick={() => toggleWeekday(day)}
              >
                {name.slice(0, 3)}
              </button>
            ))}
          </fieldset>
        )}
        {repeat === "custom" && (
          <TextField
            label="Cron line"
            hint="Five fields: minute, hour, day of the month, month and weekday. A * stands for every one."
            code
            value={cron}
            set={(cron) => change({ cron })}
          />
        )}
        <TextField label="Time zone" list={zones} value={timezone} set={(timezone) => change({ timezone })} />
        <datalist id={zones}>
          {ZONES.map((zone) => (
            <option key={zone} value={zone} />
          ))}
        </datalist>
      </div>
      <Preview cron={cron} timezone={timezone} />
    </div>
  );
}

function Preview({ cron, timezone }: When) {
  const { result, refusal } = useAnswer<CronPreview>(
    "schedule_preview",
    { cron, timezone },
    PREVIEW_PAUSE_MS,
  );
  return (
    <section className="ax-sc-preview" aria-label="Next firings" aria-live="polite">
      {result && (
        <>
          <strong>{result.in_words}</strong>
          <code className="ax-muted">{result.cron}</code>
          <ol>
            {result.next.map((time) => (
              <li key={time}>{time}</li>
            ))}
          </ol>
        </>
      )}
      {refusal && (
        <span className="ax-sc-fault" data-status="failed">
          {refusal}
        </span>
      )}
    </section>
  );
}
