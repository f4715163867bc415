/** How many tasks and problems a home has. The other end is `Counts` in axiom_nb/lab/panels.py. */
import type { HomeCounts } from "../../widgets/src/generated/lab/panels";
import type { Server } from "./server";
import { openSocket } from "./socket";

/** `home` is the home's folder, and `path` is a path in JupyterLab that leads to it. */
export type Counted = HomeCounts & { home: string; path: string };

export const problemsText = (count: number) => `${count.toLocaleString()} problem${count === 1 ? "" : "s"}`;

/** Calls back with each change, and with null while the counts are unknown. Returns what stops that. */
export function watchCounts(server: Server, path: string, changed: (counts: Counted | null) => void) {
  let home = "";
  return openSocket(() => server.socket("count", path), {
    home({ folder, exists, problem }) {
      home = folder;
      if (!exists || problem) changed(null);
    },
    message: (message) => "state" in message && changed({ ...(message.state as HomeCounts), home, path }),
    lost: () => changed(null),
  }).close;
}
