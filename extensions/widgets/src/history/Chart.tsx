import { useEffect, useRef, useState } from "react";
import { useRequest } from "../shared/host";
import { Alert } from "../shared/parts";
import type { Request } from "../shared/view";

type Charts = typeof import("../entries/charts");

// The chart is drawn again only when its width has changed by this much.
const WIDTH_STEP_PX = 20;

export function Chart(props: {
  spec: object;
  label: string;
  pick: (datum: Record<string, unknown>) => void;
}) {
  const request = useRequest();
  const element = useRef<HTMLDivElement>(null);
  const [charts, setCharts] = useState<Charts | null>(null);
  const [width, setWidth] = useState(0);
  const [problem, setProblem] = useState("");
  const pick = useRef(props.pick);
  pick.current = props.pick;
  // biome-ignore lint/correctness/useExhaustiveDependencies: once is enough, and `request` is new each time
  useEffect(() => {
    load(request).then(setCharts, (error) => setProblem(`The plot cannot be drawn. ${error.message}`));
    const observer = new ResizeObserver(([entry]) => {
      const measured = entry?.contentRect.width;
      if (measured) setWidth(measured - (measured % WIDTH_STEP_PX));
    });
    observer.observe(element.current as HTMLElement);
    return () => observer.disconnect();
  }, []);
  // Every snapshot holds a new object, whether or not the plot has changed.
  const text = JSON.stringify(props.spec);
  useEffect(() => {
    if (!charts || !width) return;
    return charts.draw(element.current as HTMLElement, JSON.parse(text), width, (datum) =>
      pick.current(datum),
    );
  }, [charts, text, width]);
  return (
    <>
      <Alert message={problem} />
      {!charts && !problem && <div className="ax-padded ax-muted">Loading the plot…</div>}
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it */}
      <div className="ax-chart" role="img" aria-label={props.label} tabIndex={0}>
        <div ref={element} />
      </div>
    </>
  );
}

let loaded: Charts | undefined;

async function load(request: Request): Promise<Charts> {
  if (loaded) return loaded;
  const { refusal, result } = await request("script");
  if (refusal) throw new Error(refusal.message);
  const url = URL.createObjectURL(new Blob([result as string], { type: "text/javascript" }));
  loaded = (await import(url).finally(() => URL.revokeObjectURL(url))) as Charts;
  return loaded;
}
