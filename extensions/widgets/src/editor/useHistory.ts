import { useRef } from "react";

const DEPTH = 200;

export type History = ReturnType<typeof useHistory>;

/** Undo and redo for a text that the caller holds. Consecutive changes with the same `topic` are one step. */
export function useHistory(text: string, onChange: (text: string) => void) {
  const history = useRef({ past: [] as string[], future: [] as string[], topic: "" }).current;

  function change(next: string, topic = "") {
    if (next === text) return;
    if (!topic || topic !== history.topic) history.past = [...history.past.slice(1 - DEPTH), text];
    history.future = [];
    history.topic = topic;
    onChange(next);
  }

  function travel(from: string[], to: string[]) {
    const next = from.pop();
    if (next === undefined) return;
    to.push(text);
    history.topic = "";
    onChange(next);
  }

  return {
    text,
    change,
    undo: () => travel(history.past, history.future),
    redo: () => travel(history.future, history.past),
    canUndo: history.past.length > 0,
    canRedo: history.future.length > 0,
  };
}
