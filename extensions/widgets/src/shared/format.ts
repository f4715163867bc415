const dateAndTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export const moment = (iso: string) => dateAndTime.format(new Date(iso));

export const counted = (n: number, noun: string) => `${n.toLocaleString()} ${noun}${n === 1 ? "" : "s"}`;

const UNITS = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["min", 60_000],
  ["s", 1000],
] as const;

export function elapsed(from: string | null, to: string | null) {
  if (!from || !to) return "";
  const ms = Date.parse(to) - Date.parse(from);
  const [unit, length] = UNITS.find(([, length]) => ms >= length) ?? ["ms", 1];
  return `${Number((ms / length).toFixed(1))} ${unit}`;
}

export const randomId = () => `ax-${crypto.getRandomValues(new Uint32Array(2)).join("-")}`;
