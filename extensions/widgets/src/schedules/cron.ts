/** The common times that the picker offers, and their cron lines. */

export type Repeat = "minutes" | "hourly" | "daily" | "weekly" | "monthly" | "custom";

export interface Timing {
  repeat: Repeat;
  /** Minutes between firings. */
  every: number;
  hour: number;
  minute: number;
  /** Positions in WEEKDAYS. */
  weekdays: number[];
  /** "1" to "28", or "L" for the month's last day. */
  day: string;
}

export const WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
export const INTERVALS = [1, 2, 5, 10, 15, 20, 30];
// Later days are left out, because some months lack them.
export const MONTH_DAYS = [...Array.from({ length: 28 }, (_, index) => `${index + 1}`), "L"];

const NAMES = WEEKDAYS.map((name) => name.slice(0, 3).toUpperCase());
const SHORTHANDS = new Map([
  ["@hourly", "0 * * * *"],
  ["@daily", "0 0 * * *"],
  ["@weekly", "0 0 * * 0"],
  ["@monthly", "0 0 1 * *"],
]);
const DEFAULTS = { every: 15, hour: 9, minute: 0, weekdays: [0, 1, 2, 3, 4], day: "1" };

export function cronOf({ repeat, every, hour, minute, weekdays, day }: Timing) {
  const names = NAMES.filter((_, index) => weekdays.includes(index)).join();
  return {
    minutes: every === 1 ? "* * * * *" : `*/${every} * * * *`,
    hourly: `${minute} * * * *`,
    daily: `${minute} ${hour} * * *`,
    weekly: `${minute} ${hour} * * ${names === "MON,TUE,WED,THU,FRI" ? "MON-FRI" : names}`,
    monthly: `${minute} ${hour} ${day} * *`,
    custom: "",
  }[repeat];
}

/** A line that the picker cannot express is "custom". */
export function timingOf(cron: string): Timing {
  const [minutes = "", hours = "", day = "", month, days = "", extra] = (
    SHORTHANDS.get(cron.trim().toLowerCase()) ?? cron
  )
    .trim()
    .toUpperCase()
    .split(/\s+/);
  const [minute, hour, weekdays] = [below(60, minutes), below(24, hours), weekdaysOf(days)];
  const every = minutes === "*" ? 1 : Number(/^\*\/(\d+)$/.exec(minutes)?.[1]);
  const custom: Timing = { ...DEFAULTS, repeat: "custom" };
  if (month !== "*" || extra) return custom;
  if (hours === "*" && day === "*" && days === "*") {
    if (INTERVALS.includes(every)) return { ...DEFAULTS, repeat: "minutes", every };
    if (minute !== null) return { ...DEFAULTS, repeat: "hourly", minute };
  }
  if (minute === null || hour === null) return custom;
  const time = { ...DEFAULTS, hour, minute };
  if (day === "*" && days === "*") return { ...time, repeat: "daily" };
  if (day === "*" && weekdays) return { ...time, repeat: "weekly", weekdays };
  return days === "*" && MONTH_DAYS.includes(day) ? { ...time, repeat: "monthly", day } : custom;
}

const below = (limit: number, text: string) =>
  /^\d+$/.test(text) && Number(text) < limit ? Number(text) : null;

function weekdaysOf(field: string) {
  // In cron, Sunday is both 0 and 7.
  const position = (text: string) => (/^[0-7]$/.test(text) ? (Number(text) + 6) % 7 : NAMES.indexOf(text));
  const found: number[] = [];
  for (const part of field.split(",")) {
    const [first = -1, last, ...more] = part.split("-").map(position);
    if (first < 0 || more.length > 0 || (last !== undefined && last <= first)) return null;
    for (let day = first; day <= (last ?? first); day++) found.push(day);
  }
  return [...new Set(found)];
}
