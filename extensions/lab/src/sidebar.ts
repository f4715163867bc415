import { ILayoutRestorer, type JupyterFrontEndPlugin } from "@jupyterlab/application";
import { IDefaultFileBrowser } from "@jupyterlab/filebrowser";
import { OPEN_DASHBOARD } from "./dashboard";
import { button, element } from "./dom";
import { icon } from "./icon";
import { type Line, openLine } from "./line";
import { HomePanel } from "./panel";
import { type Server, serverOf } from "./server";

/** The inbox of the file browser's folder. While it is hidden, only the count on its tab is followed. */
class Sidebar extends HomePanel {
  private path: string | null = null;
  private counting: Line | undefined;

  browse(server: Server, path: string) {
    if (path === this.path) return;
    this.path = path;
    this.counting?.close();
    this.counted(0);
    this.counting = openLine(server, "count", path, {
      home: ({ exists, problem }) => (!exists || problem) && this.counted(0),
      message: (message) => "state" in message && this.counted((message.state as { count: number }).count),
      lost: () => this.counted(0),
    });
    if (this.isVisible) this.follow(path);
  }

  protected override onAfterShow() {
    this.follow(this.path);
  }

  protected override onAfterHide() {
    this.follow(null);
  }

  private counted(count: number) {
    this.title.caption = count ? `Axiom NB inbox: ${count.toLocaleString()} open` : "Axiom NB inbox";
    const { "axiom-count": _, ...others } = this.title.dataset;
    this.title.dataset = count ? { ...others, "axiom-count": count > 99 ? "99+" : `${count}` } : others;
  }
}

export const sidebar: JupyterFrontEndPlugin<void> = {
  id: "axiom-nb:sidebar",
  description: "Shows the inbox and its count in the sidebar.",
  autoStart: true,
  requires: [IDefaultFileBrowser],
  optional: [ILayoutRestorer],
  activate(app, { model }: IDefaultFileBrowser, restorer: ILayoutRestorer | null) {
    const server = serverOf(app);
    const panel = new Sidebar(server, "inbox");
    panel.id = "axiom-nb-inbox";
    Object.assign(panel.title, { icon, caption: "Axiom NB inbox" });
    const open = button("Open the dashboard", () => app.commands.execute(OPEN_DASHBOARD));
    panel.node.append(element("div", { className: "ax-lab-foot" }, open));
    app.shell.add(panel, "left", { rank: 450, type: "Axiom NB" });
    restorer?.add(panel, panel.id);
    model.restored.then(() => {
      panel.browse(server, model.path);
      model.pathChanged.connect(() => panel.browse(server, model.path));
    });
  },
};
