import type { AnyModel, AnyWidget } from "@anywidget/types";
import type { ComponentType } from "react";
import { createRoot } from "react-dom/client";
import { randomId } from "./format";
import { Alert } from "./parts";
import type { Refusal, Send, ViewProps } from "./view";

type Traits<State> = { _state: State; _problem: string };

/** Hosts a view in a Jupyter widget. The other end is axiom_nb/widgets/live.py. */
export function widget<State>(View: ComponentType<ViewProps<State>>): AnyWidget<Traits<State>> {
  return {
    render({ model, el, signal }) {
      const send = commands(model);
      const root = createRoot(el);
      const draw = () =>
        root.render(
          // Without the attribute JupyterLab takes arrows, Enter and letters for its own shortcuts.
          <div className="ax" data-lm-suppress-shortcuts="true">
            <Alert message={model.get("_problem")} />
            <View state={model.get("_state")} send={send} />
          </div>,
        );
      model.on("change:_state", draw);
      model.on("change:_problem", draw);
      draw();
      reportPresence(model, el, signal);
      return () => root.unmount();
    },
  };
}

function commands(model: AnyModel): Send {
  const waiting = new Map<string, (refusal: Refusal | null) => void>();
  model.on("msg:custom", (reply: { id: string; refusal: Refusal | null }) => {
    waiting.get(reply.id)?.(reply.refusal);
    waiting.delete(reply.id);
  });
  return (command, args = {}) =>
    new Promise((resolve) => {
      const id = randomId();
      waiting.set(id, resolve);
      model.send({ id, command, args });
    });
}

/** The kernel keeps a widget current only while someone can see it. */
function reportPresence(model: AnyModel, el: HTMLElement, signal: AbortSignal) {
  const view = randomId();
  let onScreen = false;
  const report = () => model.send({ view, presence: onScreen && !document.hidden ? "visible" : "hidden" });
  const observer = new IntersectionObserver((entries) => {
    onScreen = entries.at(-1)?.isIntersecting ?? false;
    report();
  });
  observer.observe(el);
  document.addEventListener("visibilitychange", report, { signal });
  signal.addEventListener("abort", () => {
    observer.disconnect();
    model.send({ view, presence: "gone" });
  });
}
