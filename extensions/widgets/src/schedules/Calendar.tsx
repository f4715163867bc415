import { type MouseEvent, useState } from "react";
import { useAnswer } from "../editor/useAnswer";
import type {
  BackfillPlan,
  CalendarDay,
  CalendarMonth,
  ScheduleSummary,
} from "../generated/services/read_models/schedules";
import { counted } from "../shared/format";
import { useRequest } from "../shared/host";
import { useKept } from "../shared/kept";
import { Alert, Button, Status } from "../shared/parts";
import { useCommand } from "../shared/useCommand";
import { WEEKDAYS } from "./cron";
import { Field } from "./Field";
import { FiringLink } from "./parts";

// A day takes the colour of the first of these that it has.
const OUTCOMES = ["failed", "started", "queued", "missed", "completed", "skipped"];
// Colour alone would not do for everyone.
const SIGNS: Record<string, string> = { failed: "✕", started: "▸", queued: "…", missed: "!", completed: "✓" };

// Days are the schedule's own, so they are formatted without a change of zone.
const format = (day: string, options: Intl.DateTimeFormatOptions) =>
  new Date(day).toLocaleDateString(undefined, { ...options, timeZone: "UTC" });
const longDay = (day: string) => format(day, { day: "numeric", month: "long", year: "numeric" });

function shifted(month: string, by: number) {
  const date = new Date(month);
  date.setUTCMonth(date.getUTCMonth() + by);
  return date.toISOString().slice(0, 10);
}

interface Range {
  first: string;
  last: string;
}

export function Calendar({ schedule }: { schedule: ScheduleSummary }) {
  const { name, version } = schedule;
  const [month, setMonth] = useKept<string | null>(`month of schedule ${name}`, null);
  const [range, setRange] = useKept<Range>(`days of schedule ${name}`, { first: "", last: "" });
  const { result: shown, refusal } = useAnswer<CalendarMonth>("schedule_calendar", { name, month, version });
  if (!shown) return refusal ? <Alert message={refusal} /> : <div className="ax-sc-calendar" aria-busy />;

  const choose = (day: string, event: MouseEvent) => {
    const [first = day, last = day] = event.shiftKey && range.first ? [range.first, day].sort() : [];
    setRange({ first, last });
  };
  const dateField = (label: string, key: keyof Range) => (
    <Field label={label}>
      {(control) => (
        <input
          {...control}
          type="date"
          max={shown.today}
          value={range[key]}
          onChange={(event) => setRange({ ...range, [key]: event.currentTarget.value })}
        />
      )}
    </Field>
  );
  const blanks = (new Date(shown.month).getUTCDay() + 6) % 7;
  return (
    <section className="ax-sc-calendar" aria-label={`Calendar of ${name}`}>
      <div>
        <div className="ax-row">
          <Button label="Previous month" onClick={() => setMonth(shifted(shown.month, -1))}>
            ‹
          </Button>
          <strong className="ax-grow ax-sc-month" aria-live="polite">
            {format(shown.month, { month: "long", year: "numeric" })}
          </strong>
          <Button label="Next month" onClick={() => setMonth(shifted(shown.month, 1))}>
            ›
          </Button>
        </div>
        <div className="ax-sc-days">
          {WEEKDAYS.map((weekday) => (
            <span key={weekday} className="ax-muted" aria-hidden>
              {weekday.slice(0, 2)}
            </span>
          ))}
          {blanks > 0 && <span style={{ gridColumn: `span ${blanks}` }} />}
          {shown.days.map((day) => (
            <Day
              key={day.date}
              {...{ day, choose }}
              today={shown.today}
              isChosen={Boolean(range.first) && range.first <= day.date && day.date <= range.last}
            />
          ))}
        </div>
      </div>
      <div className="ax-stack ax-sc-chosen">
        <div className="ax-sc-fields">
          {dateField("From", "first")}
          {dateField("To", "last")}
        </div>
        {range.first && range.last ? (
          <ChosenDays key={`${range.first} ${range.last}`} schedule={schedule} range={range} />
        ) : (
          <span className="ax-muted">
            Choose a day to see its firings or to run it again. To fill in a range, hold Shift and choose its
            last day. Days are those of {schedule.timezone}.
          </span>
        )}
      </div>
    </section>
  );
}

function Day(props: {
  day: CalendarDay;
  today: string;
  isChosen: boolean;
  choose: (day: string, event: MouseEvent) => void;
}) {
  const { date, is_due, counts } = props.day;
  const outcomes = OUTCOMES.filter((outcome) => counts[outcome]);
  const [outcome] = outcomes;
  const idle = !is_due ? "nothing due" : date < props.today ? "not run" : "due";
  const told = outcomes.map((each) => (each === "queued" ? each : `${counts[each]} ${each}`)).join(", ");
  const label = `${longDay(date)}: ${told || idle}`;
  return (
    <button
      type="button"
      aria-label={label}
      title={label}
      aria-pressed={props.isChosen}
      aria-current={date === props.today ? "date" : undefined}
      data-status={outcome}
      data-due={is_due}
      disabled={date > props.today}
      onClick={(event) => props.choose(date, event)}
    >
      {Number(date.slice(8))}
      <small aria-hidden>{outcome && SIGNS[outcome]}</small>
    </button>
  );
}

function ChosenDays({ schedule, range }: { schedule: ScheduleSummary; range: Range }) {
  const { name, revision, version } = schedule;
  const request = useRequest();
  const { result: plan, refusal: fault } = useAnswer<BackfillPlan>("schedule_plan", {
    name,
    ...range,
    version,
  });
  const { run, busy, refusal } = useCommand(async (...command) => (await request(...command)).refusal);
  // The buttons stay away once one was pressed, so that a second click cannot land on another.
  const [asked, setAsked] = useState("");
  if (!plan) return <Alert message={fault} />;

  const { due, succeeded, has_more } = plan;
  const amount = (count: number) => `${has_more ? "at least " : ""}${counted(count, "firing")}`;
  const backfill = (force: boolean, count: number, text: string) => (
    <Button
      disabled={busy}
      onClick={async () => {
        if (await run("schedule_backfill", { name, revision, ...range, force })) setAsked(amount(count));
      }}
    >
      {text}
    </Button>
  );
  const isOneDay = range.first === range.last;
  const isNew = plan.firings.length === 0;
  return (
    <>
      <span>
        {due === 0
          ? "Nothing was due on these days."
          : `${has_more ? "More than " : ""}${counted(due, "firing")} due, and ${succeeded.toLocaleString()} succeeded.`}
      </span>
      {asked ? (
        <span role="status">Asked for {asked}. They run one at a time, oldest first.</span>
      ) : (
        <div className="ax-wrap">
          {(succeeded < due || has_more) &&
            backfill(
              false,
              due - succeeded,
              isOneDay && succeeded === 0
                ? `Run this day${isNew ? "" : " again"}`
                : `Run ${amount(due - succeeded)} that did not succeed`,
            )}
          {succeeded > 0 &&
            backfill(
              true,
              due,
              isOneDay && succeeded === due ? "Run this day again" : `Run all ${amount(due)} again`,
            )}
        </div>
      )}
      <Alert message={refusal?.message} />
      <ul className="ax-sc-firings">
        {plan.firings.map((firing) => (
          <li key={firing.due_at} className="ax-row">
            <Status status={firing.outcome} />
            <FiringLink name={name} firing={firing}>
              {firing.local_time}
            </FiringLink>
          </li>
        ))}
      </ul>
    </>
  );
}
