/** Which part of a graph is on show, and how large. */
import type { Viewport } from "@xyflow/react";
import { type RefObject, useEffect, useState } from "react";
import { type Box, centre, type Point, type Size } from "./geometry";

export const MARGIN = 22;
export const SMALLEST_ZOOM = 0.02;
export const READABLE_ZOOM = 0.65;

/** The zoom at which all of a graph shows inside a frame's margins. */
export const fittingZoom = (graph: Size, frame: Size) =>
  Math.min(1, (frame.width - 2 * MARGIN) / graph.width, (frame.height - 2 * MARGIN) / graph.height);

/** Centres the graph. If that needs a zoom below `leastZoom`, it shows the part around `focus`. */
export function fitted(graph: Box, focus: Box | undefined, frame: Size, leastZoom: number): Viewport {
  const zoom = Math.max(fittingZoom(graph, frame), leastZoom);
  const offset = (axis: keyof Point, side: keyof Size) => {
    const spare = frame[side] - graph[side] * zoom;
    const wanted = frame[side] / 2 - (focus ? centre(focus)[axis] - graph[axis] : 0) * zoom;
    const margin = spare >= MARGIN ? spare / 2 : Math.min(Math.max(wanted, spare - MARGIN), MARGIN);
    return margin - graph[axis] * zoom;
  };
  return { x: offset("x", "width"), y: offset("y", "height"), zoom };
}

export function zoomed({ x, y, zoom }: Viewport, factor: number, frame: Size): Viewport {
  const about = (middle: number, offset: number) => middle - (middle - offset) * factor;
  return { x: about(frame.width / 2, x), y: about(frame.height / 2, y), zoom: zoom * factor };
}

/** A viewport that is centred on the box, or null if the box's centre is on show already. */
export function revealing(box: Box, { x, y, zoom }: Viewport, frame: Size): Viewport | null {
  const [left, top] = [centre(box).x * zoom, centre(box).y * zoom];
  const isShown = left + x >= 0 && left + x <= frame.width && top + y >= 0 && top + y <= frame.height;
  return isShown ? null : { x: frame.width / 2 - left, y: frame.height / 2 - top, zoom };
}

/** Null until the element is first shown. While it is hidden, as in another tab, it keeps its last size. */
export function useSize(element: RefObject<HTMLElement | null>) {
  const [size, setSize] = useState<Size | null>(null);
  useEffect(() => {
    const observer = new ResizeObserver(([entry]) => {
      const { width = 0, height = 0 } = entry?.contentRect ?? {};
      if (width) setSize({ width, height });
    });
    if (element.current) observer.observe(element.current);
    return () => observer.disconnect();
  }, [element]);
  return size;
}
