/** A document is edited in place, one path at a time, so whatever the editor does not know stays as it is. */

export type JsonObject = Record<string, unknown>;
export type Path = readonly (string | number)[];

// Not yet in TypeScript's library. A browser without it rounds whole numbers past 2^53, and writes 2.0 as 2.
const exact = JSON as { rawJSON?: (text: string) => unknown; isRawJSON?: (value: unknown) => boolean };

/** Throws a SyntaxError. A number that JavaScript would write differently keeps its own digits. */
export function parse(text: string): unknown {
  return JSON.parse(text.replace(/^\uFEFF/, ""), (_key, value, context?: { source?: string }) =>
    typeof value === "number" && context?.source && context.source !== String(value)
      ? (exact.rawJSON?.(context.source) ?? value)
      : value,
  );
}

/** The document as text, indented as `like` is. */
export function write(document: unknown, like = "") {
  return `${JSON.stringify(document, null, like.match(/^\s*\{\r?\n([ \t]+)"/)?.[1] ?? 2)}\n`;
}

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === "object" && value !== null && !Array.isArray(value) && !exact.isRawJSON?.(value);

export const asObject = (value: unknown) => (isObject(value) ? value : {});

export const asList = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

export const asText = (value: unknown) =>
  typeof value === "string" ? value : value == null ? "" : JSON.stringify(value);

/** NaN for anything but a number. */
export const asNumber = (value: unknown) =>
  typeof value === "number" ? value : exact.isRawJSON?.(value) ? Number(JSON.stringify(value)) : Number.NaN;

export function at(root: unknown, path: Path): unknown {
  return path.reduce<unknown>(
    (value, key) => (typeof key === "number" ? asList(value)[key] : asObject(value)[key]),
    root,
  );
}

/** A copy with `value` at `path`. Undefined removes what is there. */
export function put(root: unknown, [key, ...rest]: Path, value: unknown): unknown {
  if (key === undefined) return value;
  const inner = put(at(root, [key]), rest, value);
  if (typeof key === "number") return asList(root).toSpliced(key, 1, ...(inner === undefined ? [] : [inner]));
  const { [key]: _, ...others } = asObject(root);
  return inner === undefined ? others : { ...asObject(root), [key]: inner };
}

/** The first of `stem`, `stem-2`, `stem-3`… that is not taken. */
export function unused(stem: string, taken: Iterable<unknown>, joint = "-") {
  const names = new Set(taken);
  let name = stem;
  for (let number = 2; names.has(name); number++) name = `${stem}${joint}${number}`;
  return name;
}
