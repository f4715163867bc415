/** What views may ask of JupyterLab. The other end is extensions/widgets/src/shared/lab.ts. */
import type { JupyterFrontEnd, JupyterFrontEndPlugin } from "@jupyterlab/application";
import { Dialog, showDialog } from "@jupyterlab/apputils";
import { PathExt } from "@jupyterlab/coreutils";
import { DocumentWidget } from "@jupyterlab/docregistry";
import type { Widget } from "@lumino/widgets";
import { provideJupyterLab } from "../../widgets/src/shared/lab";
import { serverOf } from "./server";

/** The little that is needed of a NotebookPanel, whose package this extension does not depend on. */
type NotebookPanel = DocumentWidget<
  Widget & { widgets: { model: { type: string } }[]; activeCellIndex: number }
>;

const documentOf = (app: JupyterFrontEnd, path: string) =>
  [...app.shell.widgets("main")]
    .filter((widget) => widget instanceof DocumentWidget)
    .find((widget) => widget.context.path === path);

async function runFirstCell(app: JupyterFrontEnd, { id, context, content }: NotebookPanel) {
  await context.ready;
  await context.sessionContext.ready;
  app.shell.activateById(id);
  content.activeCellIndex = content.widgets.findIndex((cell) => cell.model.type === "code");
  // The command runs the cell of whichever notebook is in front.
  if (app.shell.currentWidget?.id === id) app.commands.execute("notebook:run-cell");
}

async function saveFirst(app: JupyterFrontEnd, path: string) {
  const context = documentOf(app, path)?.context;
  if (!context?.model.dirty) return null;
  const name = PathExt.basename(path);
  const { button } = await showDialog({
    title: `Save ${name} first?`,
    body: `${name} has unsaved changes. Only what is in the saved file can run.`,
    buttons: [Dialog.cancelButton(), Dialog.okButton({ label: "Save and continue" })],
  });
  if (!button.accept) return `Nothing was changed, because ${name} has unsaved changes.`;
  return context.save().then(
    () => null,
    () => `Nothing was changed, because ${name} could not be saved.`,
  );
}

export const files: JupyterFrontEndPlugin<void> = {
  id: "axiom-nb:files",
  description: "Lets views open and save files, and keep a home running.",
  autoStart: true,
  activate(app) {
    const server = serverOf(app);
    /** The result is the file's path in JupyterLab, or null if JupyterLab does not serve it. */
    const locate = (file: string) => server.command("locate", "", { file });
    provideJupyterLab({
      async open(file, options) {
        const { refusal, result: path } = await locate(file);
        if (typeof path !== "string") {
          return (
            refusal?.message ?? `${file} does not exist, or is outside the folder that JupyterLab shows.`
          );
        }
        const wasOpen = Boolean(documentOf(app, path));
        const widget = await app.commands.execute("docmanager:open", { path });
        if (options?.runFirstCell && !wasOpen) await runFirstCell(app, widget);
        return null;
      },
      async saveFirst(file) {
        const { refusal, result: path } = await locate(file);
        return typeof path === "string" ? saveFirst(app, path) : (refusal?.message ?? null);
      },
      keepRunning: async (folder) =>
        (await server.command("keep", "", { folder, wanted: true })).refusal?.message ?? null,
    });
  },
};
