import { useState } from "react";
import { useKept } from "../shared/kept";
import { isMail } from "./MailAccount";

export const ADDRESS_HINT = (
  <>
    Mail addresses, or the URL of a Slack or Teams webhook.{" "}
    <a href="https://github.com/caronc/apprise" target="_blank" rel="noopener noreferrer">
      Other services
    </a>{" "}
    work too.
  </>
);

/** Like `useKept`, with null until something is typed. A URL may hold a password, so the browser does not keep one. */
export function useAddress(name: string) {
  const [kept, keep, forget] = useKept<string | null>(name, null);
  const [typed, setTyped] = useState<string | null>(null);
  const set = (text: string | null) => {
    setTyped(text);
    if (text !== null && isMail(text)) keep(text);
    else forget();
  };
  return [typed ?? kept, set] as const;
}
