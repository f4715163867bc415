/** Points, boxes and the sizes of text on the canvas. */

export interface Point {
  x: number;
  y: number;
}
export interface Size {
  width: number;
  height: number;
}
export type Box = Point & Size;

/** An edge runs from its first point to its last, and bends towards the others. */
export interface Route {
  points: Point[];
  /** The centre of its label. */
  label: Point;
}

export const centre = (box: Box) => ({ x: box.x + box.width / 2, y: box.y + box.height / 2 });

export const centredOn = ({ x, y }: Point, { width, height }: Size): Box => ({
  x: x - width / 2,
  y: y - height / 2,
  width,
  height,
});

export function boundsOf(boxes: Box[]): Box {
  const [x, y] = [Math.min(...boxes.map((box) => box.x)), Math.min(...boxes.map((box) => box.y))];
  const right = Math.max(...boxes.map((box) => box.x + box.width));
  return { x, y, width: right - x, height: Math.max(...boxes.map((box) => box.y + box.height)) - y };
}

/** Whether two boxes are closer to each other than `gap`. */
export const overlap = (a: Box, b: Box, gap: number) =>
  a.x < b.x + b.width + gap &&
  b.x < a.x + a.width + gap &&
  a.y < b.y + b.height + gap &&
  b.y < a.y + a.height + gap;

const ruler = document.createElement("canvas").getContext("2d") as CanvasRenderingContext2D;
let family: string | undefined;

/** `style` is a CSS font without its family, such as "600 12px". */
export function textWidth(text: string, style: string) {
  family ??= getComputedStyle(document.body).getPropertyValue("--jp-ui-font-family") || "system-ui";
  ruler.font = `${style} ${family}`;
  return Math.ceil(ruler.measureText(text).width);
}

export const shortLabel = (label: string) => (label.length > 24 ? `${label.slice(0, 23)}…` : label);

export const labelSize = (label: string): Size =>
  label ? { width: textWidth(shortLabel(label), "11px"), height: 16 } : { width: 0, height: 0 };

export const isTerminal = ({ type }: { type?: unknown }) => type === "start" || type === "end";
