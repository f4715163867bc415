/** People read and type lengths of time in words. Definitions hold them as ISO 8601 text or as seconds. */
import { asText } from "./json";

const SECONDS = { week: 604_800, day: 86_400, hour: 3600, minute: 60, second: 1 };
const ISO = /^P(?=.)(?:(\d+)D)?(?:T(?=.)(?:(\d+)H)?(?:(\d+)M)?(?:(\d+(?:\.\d{1,3})?)S)?)?$/i;
const PART =
  /(\d+(?:\.\d+)?) *(w(?:eeks?)?|d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)(?![a-z])/gi;

/** "1 hour 30 minutes" for `PT90M` or 5400. Any other value is shown as it is. */
export function inWords(value: unknown) {
  const iso = ISO.exec(asText(value));
  const [days = 0, hours = 0, minutes = 0, seconds = 0] =
    iso?.slice(1).map((part) => Number(part ?? 0)) ?? [];
  const total =
    typeof value === "number" ? value : iso && ((days * 24 + hours) * 60 + minutes) * 60 + seconds;
  if (total === null || total < 0) return asText(value);
  const parts = Object.entries(split(total)).filter(([, amount]) => amount);
  return (
    parts.map(([unit, amount]) => `${amount} ${unit}${amount === 1 ? "" : "s"}`).join(" ") || "0 seconds"
  );
}

/** `PT1H30M` for "1.5 hours" or "1h 30m". Any other text is kept, and validation then accepts or refuses it. */
export function fromWords(text: string) {
  const parts = [...text.matchAll(PART)];
  if (!parts.length || !/^(\s|, |and )*$/.test(text.replace(PART, ""))) return text;
  const lengthOf = (unit: string) => Object.entries(SECONDS).find(([name]) => name[0] === unit[0])?.[1] ?? 0;
  const total = parts.reduce(
    (sum, [, amount, unit = ""]) => sum + Number(amount) * lengthOf(unit.toLowerCase()),
    0,
  );
  const { day, hour, minute, second } = split(total);
  const written = (amount: number, letter: string) => (amount ? `${amount}${letter}` : "");
  const time = written(hour, "H") + written(minute, "M") + written(second, "S");
  return day ? `P${day}D${time && `T${time}`}` : `PT${time || "0S"}`;
}

function split(seconds: number) {
  const ms = Math.round(seconds * 1000);
  const whole = Math.floor(ms / 1000);
  return {
    day: Math.floor(whole / SECONDS.day),
    hour: Math.floor((whole % SECONDS.day) / SECONDS.hour),
    minute: Math.floor((whole % SECONDS.hour) / SECONDS.minute),
    second: (ms % 60_000) / 1000,
  };
}
