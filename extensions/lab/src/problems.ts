/** The count of problems in the status bar, and the notification of those that are there on opening. */
import type { JupyterFrontEnd } from "@jupyterlab/application";
import { Notification } from "@jupyterlab/apputils";
import { Widget } from "@lumino/widgets";
import { type Counted, problemsText, watchCounts } from "./counts";
import { OPEN_DASHBOARD } from "./dashboard";
import { element } from "./dom";
import { serverOf } from "./server";

const NOTIFICATION_MS = 15_000;

/** It covers the home of the file browser's folder, and every home that this server keeps running. */
export class ProblemStatus extends Widget {
  private button = element("button", { className: "ax-lab-problems", hidden: true });
  /** By the path that is watched. The file browser's entry is under null, and comes first. */
  private counts = new Map<string | null, Counted | null>([[null, null]]);
  private seenHomes = new Set<string>();

  constructor(private app: JupyterFrontEnd) {
    super();
    this.node.append(this.button);
  }

  async watchKeptHomes() {
    const server = serverOf(this.app);
    const { result } = await server.command("kept", "");
    for (const path of (result ?? []) as string[]) {
      if (this.counts.has(path)) continue;
      this.counts.set(path, null);
      watchCounts(server, path, (counts) => this.report(path, counts));
    }
  }

  report(watched: string | null, counts: Counted | null) {
    this.counts.set(watched, counts);
    if (counts && !this.seenHomes.has(counts.home)) {
      this.seenHomes.add(counts.home);
      if (counts.problems) this.notify(counts);
    }
    const homes = new Map<string, Counted>();
    for (const each of this.counts.values()) {
      if (each?.problems && !homes.has(each.home)) homes.set(each.home, each);
    }
    const all = [...homes.values()];
    Object.assign(this.button, {
      hidden: all.length === 0,
      textContent: `Axiom NB: ${problemsText(all.reduce((sum, each) => sum + each.problems, 0))}`,
      title: all.map((each) => `${each.home}: ${each.headline}`).join("\n"),
      onclick: () => all[0] && showProblems(this.app, all[0].path),
    });
  }

  private notify({ problems, headline, path }: Counted) {
    Notification.error(`Axiom NB has ${problemsText(problems)}. ${headline}`, {
      autoClose: NOTIFICATION_MS,
      actions: [{ label: "Show", callback: () => showProblems(this.app, path) }],
    });
  }
}

export function showProblems(app: JupyterFrontEnd, cwd: string) {
  app.commands.execute(OPEN_DASHBOARD, { cwd, problems: true });
}
