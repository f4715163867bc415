import { useState } from "react";
import type { Confirmation, Saved } from "../generated/services/editing/questions";
import { useQuestioned } from "../shared/questions";
import { workflowPath } from "./graph";
import { parse, put, write } from "./json";
import type { History } from "./useHistory";

/** The Publish button, and the question, refusal or outcome that follows from pressing it. */
export function usePublishing(history: History, args: object, done?: (saved: Saved, text: string) => void) {
  const command = useQuestioned<Saved>("publish", history.text);
  const [published, setPublished] = useState<{ text: string; revision: number }>();

  async function publish(agreed?: Confirmation) {
    const text = agreed?.new_name ? withName(history.text, agreed.new_name) : history.text;
    history.change(text);
    const saved = await command.send({ ...args, text }, agreed);
    if (!saved) return;
    setPublished({ text, revision: saved.revision });
    done?.(saved, text);
  }

  return {
    notice: command.notice(publish),
    published,
    button: (disabled = false) => (
      <button
        type="button"
        className="ax-button"
        data-tone="primary"
        disabled={disabled}
        aria-disabled={disabled || command.busy}
        onClick={() => publish()}
      >
        Publish
      </button>
    ),
  };
}

function withName(text: string, name: string) {
  const document = parse(text);
  return write(put(document, [...workflowPath(document), "name"], name), text);
}
