const dateAndTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export const moment = (iso: string) => dateAndTime.format(new Date(iso));

export const counted = (n: number, noun: string) => `${n.toLocaleString()} ${noun}${n === 1 ? "" : "s"}`;

const UNITS = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["min", 60_000],
  ["s", 1000],
] as const;

export const elapsed = (from: string | null, to: string | null) =>
  from && to ? duration(Date.parse(to) - Date.parse(from)) : "";

export function duration(ms: number) {
  const [unit, length] = UNITS.find(([, length]) => ms >= length) ?? ["ms", 1];
  return `${Number((ms / length).toFixed(1))} ${unit}`;
}

export function fileSize(count: number) {
  const power = Math.min(Math.floor(Math.log10(count || 1) / 3), 4);
  return `${Number((count / 1000 ** power).toFixed(1))} ${["bytes", "kB", "MB", "GB", "TB"][power]}`;
}

export const randomId = () => `ax-${crypto.getRandomValues(new Uint32Array(2)).join("-")}`;
