/** The panels of the main area: the dashboard, and a notebook's schedules. */
import { ILayoutRestorer, type JupyterFrontEnd, type JupyterFrontEndPlugin } from "@jupyterlab/application";
import { ICommandPalette, MainAreaWidget, WidgetTracker } from "@jupyterlab/apputils";
import { PathExt } from "@jupyterlab/coreutils";
import { type DocumentRegistry, DocumentWidget } from "@jupyterlab/docregistry";
import { IDefaultFileBrowser } from "@jupyterlab/filebrowser";
import { ILauncher } from "@jupyterlab/launcher";
import { icon } from "./icon";
import { HomePanel } from "./panel";
import { serverOf } from "./server";

export const OPEN_DASHBOARD = "axiom-nb:open-dashboard";
const SCHEDULE = "axiom-nb:schedule-notebook";

/** Gives what opens the view of a path, or brings it forward if it is open. A reload opens it again. */
function opener(
  app: JupyterFrontEnd,
  restorer: ILayoutRestorer | null,
  view: string,
  command: string,
  key: string,
) {
  const tracker = new WidgetTracker<MainAreaWidget>({ namespace: `axiom-nb-${view}` });
  const pathOf = new WeakMap<MainAreaWidget, string>();
  restorer?.restore(tracker, {
    command,
    args: (widget) => ({ [key]: pathOf.get(widget) ?? "" }),
    name: (widget) => `/${pathOf.get(widget)}`,
  });
  return (path: string, label: string, options?: DocumentRegistry.IOpenOptions) => {
    let widget = tracker.find((each) => pathOf.get(each) === path);
    if (!widget) {
      const content = new HomePanel(serverOf(app), view);
      Object.assign(content.title, { label, icon });
      content.follow(path);
      widget = new MainAreaWidget({ content });
      widget.toolbar.hide();
      pathOf.set(widget, path);
      tracker.add(widget);
      app.shell.add(widget, "main", options);
    }
    app.shell.activateById(widget.id);
    return widget;
  };
}

export const dashboard: JupyterFrontEndPlugin<void> = {
  id: "axiom-nb:dashboard",
  description: "Opens the dashboard from the launcher and the command palette.",
  autoStart: true,
  optional: [IDefaultFileBrowser, ILauncher, ICommandPalette, ILayoutRestorer],
  activate(
    app,
    browser: IDefaultFileBrowser | null,
    launcher: ILauncher | null,
    palette: ICommandPalette | null,
    restorer: ILayoutRestorer | null,
  ) {
    app.commands.addCommand(OPEN_DASHBOARD, {
      label: ({ isPalette }) => (isPalette ? "Open the Axiom NB Dashboard" : "Axiom NB Dashboard"),
      caption: "Runs, the inbox and workflows",
      icon: ({ isPalette }) => (isPalette ? undefined : icon),
      execute: ({ cwd = browser?.model.path ?? "" }) =>
        open(`${cwd}`, cwd ? `Axiom NB: ${PathExt.basename(`${cwd}`)}` : "Axiom NB"),
    });
    const open = opener(app, restorer, "dashboard", OPEN_DASHBOARD, "cwd");
    launcher?.add({ command: OPEN_DASHBOARD, category: "Axiom NB", categoryRank: 50, rank: 0 });
    palette?.addItem({ command: OPEN_DASHBOARD, category: "Axiom NB", args: { isPalette: true } });
  },
};

/** schema/triggers.json puts its command in the toolbar. */
export const triggers: JupyterFrontEndPlugin<void> = {
  id: "axiom-nb:triggers",
  description: "Schedules a notebook as a trigger.",
  autoStart: true,
  optional: [ICommandPalette, ILayoutRestorer],
  activate(app, palette: ICommandPalette | null, restorer: ILayoutRestorer | null) {
    function currentNotebook() {
      const widget = app.shell.currentWidget;
      return widget instanceof DocumentWidget && widget.context.path.endsWith(".ipynb")
        ? widget.context
        : null;
    }
    app.commands.addCommand(SCHEDULE, {
      label: "Schedule as trigger",
      caption: "Run this notebook on a schedule, to emit what is new as events",
      isEnabled: ({ path, toolbar }) => Boolean(path || toolbar || currentNotebook()),
      async execute(args) {
        const notebook = args.path ? null : currentNotebook();
        // It is the file that is scheduled.
        if (notebook?.model.dirty) await notebook.save();
        const path = (args.path as string | undefined) ?? notebook?.path;
        if (path) open(path, `Schedules: ${PathExt.basename(path)}`, { mode: "split-right" });
      },
    });
    const open = opener(app, restorer, "triggers", SCHEDULE, "path");
    palette?.addItem({ command: SCHEDULE, category: "Axiom NB" });
  },
};
