import { useEffect, useState } from "react";
import { useRequest } from "../shared/host";
import type { Reply } from "../shared/view";

const RETRY_MS = 500;

/** The reply to a command that only reads. It is sent again `restMs` after `args` or `version` last changed. */
export function useAnswer<Result>(
  command: string,
  args: Record<string, unknown> | null,
  restMs = 0,
  version?: unknown,
) {
  const request = useRequest();
  const [reply, setReply] = useState<Reply | null>(null);
  // biome-ignore lint/correctness/useExhaustiveDependencies: equal arguments are the same question
  useEffect(() => {
    let wanted = true;
    const ask = async () => {
      const answer = args && (await request(command, args));
      if (!wanted) return;
      if (answer?.refusal?.isInterruption) timer = setTimeout(ask, RETRY_MS);
      else setReply(answer);
    };
    let timer = setTimeout(ask, reply ? restMs : 0);
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [command, JSON.stringify(args), version]);
  return { result: (reply?.result ?? null) as Result | null, refusal: reply?.refusal?.message };
}
