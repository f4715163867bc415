import { ILayoutRestorer, type JupyterFrontEnd, type JupyterFrontEndPlugin } from "@jupyterlab/application";
import { IDefaultFileBrowser } from "@jupyterlab/filebrowser";
import { IStatusBar } from "@jupyterlab/statusbar";
import { type Counted, problemsText, watchCounts } from "./counts";
import { OPEN_DASHBOARD } from "./dashboard";
import { button, element } from "./dom";
import { icon } from "./icon";
import { HomePanel } from "./panel";
import { ProblemStatus, showProblems } from "./problems";
import { serverOf } from "./server";

const CAPTION = "Axiom NB inbox";

/** The inbox of the file browser's folder. While it is hidden, only the counts on its tab are followed. */
class Sidebar extends HomePanel {
  private path: string | null = null;
  private stopCounting: (() => void) | undefined;
  private problems = element("button", { className: "ax-lab-problems", hidden: true });

  constructor(
    private app: JupyterFrontEnd,
    private status: ProblemStatus,
  ) {
    super(serverOf(app), "inbox", "sidebar");
    this.id = "axiom-nb-inbox";
    Object.assign(this.title, { icon, caption: CAPTION });
    this.problems.onclick = () => showProblems(app, this.path ?? "");
    this.body.before(this.problems);
    const open = button("Open the dashboard", () => app.commands.execute(OPEN_DASHBOARD));
    this.node.append(element("div", { className: "ax-lab-foot" }, open));
  }

  browse(path: string) {
    if (path === this.path) return;
    this.path = path;
    this.stopCounting?.();
    this.showCounts(null);
    this.stopCounting = watchCounts(serverOf(this.app), path, (counts) => this.showCounts(counts));
    this.status.watchKeptHomes();
    if (this.isVisible) this.follow(path);
  }

  protected override onAfterShow() {
    this.follow(this.path);
  }

  protected override onAfterHide() {
    this.follow(null);
  }

  private showCounts(counts: Counted | null) {
    const { count = 0, problems = 0 } = counts ?? {};
    const parts = [count && `${count.toLocaleString()} open`, problems && problemsText(problems)];
    this.title.caption = count || problems ? `${CAPTION}: ${parts.filter(Boolean).join(", ")}` : CAPTION;
    const dataset = { ...this.title.dataset };
    for (const [name, number] of Object.entries({ "axiom-count": count, "axiom-problems": problems })) {
      if (number) dataset[name] = number > 99 ? "99+" : `${number}`;
      else delete dataset[name];
    }
    this.title.dataset = dataset;
    Object.assign(this.problems, { hidden: !problems, textContent: `Show ${problemsText(problems)} ›` });
    this.status.report(null, counts);
  }
}

export const sidebar: JupyterFrontEndPlugin<void> = {
  id: "axiom-nb:sidebar",
  description: "Shows the inbox in the sidebar, and the count of problems there and in the status bar.",
  autoStart: true,
  requires: [IDefaultFileBrowser],
  optional: [ILayoutRestorer, IStatusBar],
  activate(app, { model }: IDefaultFileBrowser, restorer: ILayoutRestorer | null, bar: IStatusBar | null) {
    const status = new ProblemStatus(app);
    const panel = new Sidebar(app, status);
    bar?.registerStatusItem("axiom-nb:problems", { item: status, align: "left", rank: 100 });
    app.shell.add(panel, "left", { rank: 450, type: "Axiom NB" });
    restorer?.add(panel, panel.id);
    Promise.all([app.restored, model.restored]).then(() => {
      panel.browse(model.path);
      model.pathChanged.connect(() => panel.browse(model.path));
    });
  },
};
