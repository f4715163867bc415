/** `*.flow.json` files in the editor. JupyterLab holds the text, so saving, reverting and renaming are its own. */
import { ILayoutRestorer, type JupyterFrontEnd, type JupyterFrontEndPlugin } from "@jupyterlab/application";
import { ICommandPalette, WidgetTracker } from "@jupyterlab/apputils";
import { PathExt } from "@jupyterlab/coreutils";
import { ABCWidgetFactory, type DocumentRegistry, DocumentWidget } from "@jupyterlab/docregistry";
import { IDefaultFileBrowser } from "@jupyterlab/filebrowser";
import { ILauncher } from "@jupyterlab/launcher";
import { Widget } from "@lumino/widgets";
import type { Transport } from "../../widgets/src/shared/transport";
import { element, notice } from "./dom";
import { icon } from "./icon";
import { type Server, serverOf, UNREACHABLE } from "./server";

const FACTORY = "Workflow Editor";
const FILE_TYPE = "axiom-nb-flow";
const SUFFIX = ".flow.json";
const NEW_FILE = "axiom-nb:new-workflow-file";
const NOT_SAVED = "Nothing was published, because the file was not saved.";

/** The other end is extensions/widgets/src/editor/FlowFile.tsx. */
function fileTransport(server: Server, context: DocumentRegistry.Context): Transport {
  const { model } = context;
  return {
    subscribe(listener) {
      const update = () => {
        const state = {
          name: PathExt.basename(context.path).replace(/(\.flow)?\.json$/, ""),
          text: model.toString(),
        };
        listener({ view: "flow-file", state, problem: "" });
      };
      update();
      model.contentChanged.connect(update);
      return () => model.contentChanged.disconnect(update);
    },
    async request(command, args = {}) {
      if (command === "edit") {
        edit(model, args.text as string);
        return { refusal: null, result: null };
      }
      const message = command === "publish" && (await whyNotPublish(server, context, args.text as string));
      return message ? { refusal: { message }, result: null } : server.command(command, context.path, args);
    },
  };
}

function edit(model: DocumentRegistry.IModel, text: string) {
  if (text === model.toString()) return;
  model.fromString(text);
  model.dirty = true;
}

/** Saves the file. Text is published only if both the editor and the file on disk then hold it. */
async function whyNotPublish(server: Server, context: DocumentRegistry.Context, text: string) {
  const { model } = context;
  // An empty file is shown as a new workflow.
  if (!model.toString().trim()) edit(model, text);
  try {
    // If the file has changed on disk, JupyterLab asks what to do, and may reload it instead.
    if (model.dirty) await context.save();
    const file = await server.contents.get(context.path, { type: "file", format: "text", content: true });
    if (file.content.replace(/\r\n?/g, "\n") === text.replace(/\r\n?/g, "\n")) return null;
    if (model.dirty) return NOT_SAVED;
    await context.revert();
    return "Nothing was published, because the file had changed on disk. The editor now shows the new content.";
  } catch {
    return NOT_SAVED;
  }
}

function editor(app: JupyterFrontEnd, context: DocumentRegistry.Context) {
  const [content, body] = [new Widget(), element("div", { className: "ax-lab-body" })];
  content.addClass("ax-lab");
  content.node.append(body);
  // JupyterLab's shortcuts are turned off inside the editor, so the one for saving is handled here.
  body.addEventListener("keydown", (event) => {
    if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    app.commands.execute("docmanager:save");
  });
  const server = serverOf(app);
  context.ready.then(async () => {
    const views = await server.views().catch(() => body.append(notice(UNREACHABLE)));
    if (views && !content.isDisposed)
      content.disposed.connect(views.mount(body, fileTransport(server, context), context.path));
  });
  return content;
}

export const flowFiles: JupyterFrontEndPlugin<void> = {
  id: "axiom-nb:flow-files",
  description: "Opens *.flow.json files in the workflow editor.",
  autoStart: true,
  optional: [IDefaultFileBrowser, ILauncher, ICommandPalette, ILayoutRestorer],
  activate(
    app,
    browser: IDefaultFileBrowser | null,
    launcher: ILauncher | null,
    palette: ICommandPalette | null,
    restorer: ILayoutRestorer | null,
  ) {
    const tracker = new WidgetTracker<DocumentWidget>({ namespace: "axiom-nb-flow-files" });
    class Factory extends ABCWidgetFactory<DocumentWidget> {
      protected createNewWidget(context: DocumentRegistry.Context) {
        const widget = new DocumentWidget({ content: editor(app, context), context });
        widget.title.icon = icon;
        widget.toolbar.hide();
        tracker.add(widget);
        context.pathChanged.connect(() => tracker.save(widget), widget);
        return widget;
      }
    }
    app.docRegistry.addFileType({
      name: FILE_TYPE,
      displayName: "Workflow",
      extensions: [SUFFIX],
      mimeTypes: ["application/json"],
      fileFormat: "text",
      icon,
    });
    app.docRegistry.addWidgetFactory(
      // Any other JSON file can be opened with "Open With".
      new Factory({ name: FACTORY, fileTypes: [FILE_TYPE, "json"], defaultFor: [FILE_TYPE] }),
    );
    restorer?.restore(tracker, {
      command: "docmanager:open",
      args: ({ context }) => ({ path: context.path, factory: FACTORY }),
      name: ({ context }) => context.path,
    });

    app.commands.addCommand(NEW_FILE, {
      label: ({ isPalette }) => (isPalette ? "New Workflow File" : "Workflow File"),
      caption: "Draw an Axiom NB workflow in a new file",
      icon: ({ isPalette }) => (isPalette ? undefined : icon),
      async execute({ cwd = browser?.model.path ?? "" }) {
        const { path } = await app.serviceManager.contents.newUntitled({
          path: `${cwd}`,
          type: "file",
          ext: SUFFIX,
        });
        return app.commands.execute("docmanager:open", { path, factory: FACTORY });
      },
    });
    launcher?.add({ command: NEW_FILE, category: "Axiom NB", categoryRank: 50, rank: 1 });
    palette?.addItem({ command: NEW_FILE, category: "Axiom NB", args: { isPalette: true } });
  },
};
