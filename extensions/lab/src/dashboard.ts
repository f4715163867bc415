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

/** Returns a function that opens the view of a path, or brings it forward if it is open. */
function opener(
  app: JupyterFrontEnd,
  restorer: ILayoutRestorer | null,
  kind: { view: string; command: string; argument: string; label: (path: string) => string },
) {
  const tracker = new WidgetTracker<MainAreaWidget<HomePanel>>({ namespace: `axiom-nb-${kind.view}` });
  const pathOf = new WeakMap<MainAreaWidget, string>();
  const follow = (widget: MainAreaWidget<HomePanel>, path: string) => {
    pathOf.set(widget, path);
    widget.content.title.label = kind.label(path);
    widget.content.follow(path);
  };
  restorer?.restore(tracker, {
    command: kind.command,
    args: (widget) => ({ [kind.argument]: pathOf.get(widget) ?? "", scope: widget.content.scope }),
    name: (widget) => `/${pathOf.get(widget)}`,
  });
  app.serviceManager.contents.fileChanged.connect((_, { type, oldValue, newValue }) => {
    if (type !== "rename") return;
    tracker.forEach((widget) => {
      const [path, old] = [pathOf.get(widget) ?? "", oldValue?.path ?? ""];
      if (!`${path}/`.startsWith(`${old}/`)) return;
      follow(widget, `${newValue?.path}${path.slice(old.length)}`);
      tracker.save(widget);
    });
  });
  return (path: string, scope: unknown, options?: DocumentRegistry.IOpenOptions) => {
    let widget = tracker.find((each) => pathOf.get(each) === path);
    if (!widget) {
      const content = new HomePanel(serverOf(app), kind.view, `${scope ?? `${kind.view} ${path}`}`);
      content.title.icon = icon;
      widget = new MainAreaWidget({ content });
      widget.toolbar.hide();
      follow(widget, path);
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
      caption: "Runs, schedules, the inbox and workflows",
      icon: ({ isPalette }) => (isPalette ? undefined : icon),
      execute({ cwd = browser?.model.path ?? "", scope, problems }) {
        const widget = open(`${cwd}`, scope);
        if (problems) widget.content.send("switch", { tab: "runs", from_start: true });
        return widget;
      },
    });
    const open = opener(app, restorer, {
      view: "dashboard",
      command: OPEN_DASHBOARD,
      argument: "cwd",
      label: (path) => (path ? `Axiom NB: ${PathExt.basename(path)}` : "Axiom NB"),
    });
    launcher?.add({ command: OPEN_DASHBOARD, category: "Axiom NB", categoryRank: 50, rank: 0 });
    palette?.addItem({ command: OPEN_DASHBOARD, category: "Axiom NB", args: { isPalette: true } });
  },
};

/** schema/triggers.json puts its command in the toolbar. */
export const scheduling: JupyterFrontEndPlugin<void> = {
  id: "axiom-nb:triggers",
  description: "Runs a notebook on a schedule.",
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
      label: ({ isPalette }) => (isPalette ? "Schedule This Notebook" : "Schedule"),
      caption: "Run this notebook on a schedule",
      isEnabled: ({ path, toolbar }) => Boolean(path || toolbar || currentNotebook()),
      async execute(args) {
        const notebook = args.path ? null : currentNotebook();
        // The form's fields come from the parameters in the file.
        if (notebook?.model.dirty) await notebook.save();
        // Scheduling needs a home. If none can be made, the panel offers that again and says why.
        if (notebook) await serverOf(app).command("create", notebook.path);
        const path = (args.path as string | undefined) ?? notebook?.path;
        if (path) open(path, args.scope, { mode: "split-right" });
      },
    });
    const open = opener(app, restorer, {
      view: "schedules",
      command: SCHEDULE,
      argument: "path",
      label: (path) => `Schedules: ${PathExt.basename(path)}`,
    });
    palette?.addItem({ command: SCHEDULE, category: "Axiom NB", args: { isPalette: true } });
  },
};
