/** Routes for edges between nodes that a person has placed. */
import {
  type Box,
  boundsOf,
  centre,
  centredOn,
  labelSize,
  overlap,
  type Point,
  type Route,
} from "./geometry";

/** An edge, with the indexes of its two nodes. */
export interface Link {
  source: number;
  target: number;
  label: string;
}

const BENDS = [0, 1, -1, 2, -2, 3, -3, 4, -4, 5, -5, 6, -6].map((step) => step * 56);
const SAMPLES = Array.from({ length: 15 }, (_, index) => (index + 1) / 16);
const NO_SIZE = { width: 0, height: 0 };
// No bend takes an edge or its label further than this from the edge's own nodes.
const REACH = 260;

/** How far each edge bends aside, so that it misses other nodes and its label is covered by nothing. */
export function bendsOf(links: (Link | null)[], boxes: Box[]): number[] {
  const taken = new Set<string>();
  const labels: Box[] = [];
  return links.map((link) => {
    if (!link) return 0;
    const { source, target } = link;
    const [from, to] = [boxes[source] as Box, boxes[target] as Box];
    // Two edges between the same nodes must not lie on each other, whichever way each points.
    const lane = (bend: number) =>
      source <= target ? `${source} ${target} ${bend}` : `${target} ${source} ${-bend}`;
    const free = BENDS.filter((bend) => !taken.has(lane(bend)));

    const span = boundsOf([from, to]);
    const others = boxes.filter((box) => box !== from && box !== to && overlap(box, span, REACH));
    const covering = [from, to, ...others, ...labels.filter((box) => overlap(box, span, REACH))];
    const labelAt = (bend: number) =>
      centredOn(curve(from, to, bend, link.label).label, labelSize(link.label));
    const showsLabel = (bend: number) => {
      const label = link.label && labelAt(bend);
      return !label || !covering.some((box) => overlap(label, box, 3));
    };
    const missesNodes = (bend: number) => {
      const points = controlPoints(from, to, bend);
      return SAMPLES.every(
        (t) => !others.some((box) => overlap({ ...along(points, t), ...NO_SIZE }, box, 8)),
      );
    };

    const bend =
      free.find((each) => showsLabel(each) && missesNodes(each)) ?? free.find(showsLabel) ?? free[0] ?? 0;
    taken.add(lane(bend));
    if (link.label) labels.push(labelAt(bend));
    return bend;
  });
}

/** A quadratic curve from the border of one box to the border of another. */
export function curve(from: Box, to: Box, bend: number, label: string): Route {
  const points = controlPoints(from, to, bend);
  const { x, y } = along(points, 0.5);
  return { points, label: { x: isLoop(from, to) ? x + labelSize(label).width / 2 + 6 : x, y } };
}

type Quadratic = [start: Point, control: Point, end: Point];

const isLoop = (from: Box, to: Box) => centre(from).x === centre(to).x && centre(from).y === centre(to).y;

function controlPoints(from: Box, to: Box, bend: number): Quadratic {
  const [a, b] = [centre(from), centre(to)];
  if (isLoop(from, to)) {
    const x = from.x + from.width;
    return [
      { x, y: a.y - 11 },
      { x: x + 70 + Math.abs(bend), y: a.y },
      { x, y: a.y + 11 },
    ];
  }
  const share = bend / Math.hypot(b.x - a.x, b.y - a.y);
  const control = { x: (a.x + b.x) / 2 + (b.y - a.y) * share, y: (a.y + b.y) / 2 - (b.x - a.x) * share };
  return [border(from, control), control, border(to, control)];
}

function along([start, control, end]: Quadratic, t: number): Point {
  const mix = (axis: "x" | "y") =>
    (1 - t) ** 2 * start[axis] + 2 * t * (1 - t) * control[axis] + t ** 2 * end[axis];
  return { x: mix("x"), y: mix("y") };
}

function border(box: Box, toward: Point): Point {
  const { x, y } = centre(box);
  const [dx, dy] = [toward.x - x, toward.y - y];
  const share = Math.min(box.width / 2 / Math.abs(dx), box.height / 2 / Math.abs(dy), 1);
  return { x: x + dx * share, y: y + dy * share };
}
