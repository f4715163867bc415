import { showErrorMessage } from "@jupyterlab/apputils";
import { Widget } from "@lumino/widgets";
import type { Connection } from "../../widgets/src/shared/transport";
import { button, element, notice } from "./dom";
import { type Home, type Line, openLine } from "./line";
import { type Server, UNREACHABLE } from "./server";

const KEEP_RUNNING =
  "This Jupyter server fires the home's schedules and runs its actions, with every notebook closed. " +
  "That executes the code that is stored in the home.";

/** A view of the home that is nearest to a path, under a bar with that home's name and "Keep running". */
export class HomePanel extends Widget {
  private folder = element("span", { className: "ax-lab-folder" });
  private kept = element("input", { type: "checkbox", disabled: true });
  private body = element("div", { className: "ax-lab-body" });
  private line: Line | undefined;
  private shown: { opening: number | null; connection: Connection; unmount(): void } | undefined;
  private turn = 0;

  constructor(
    private server: Server,
    private view: string,
  ) {
    super();
    this.addClass("ax-lab");
    const choice = element("label", { title: KEEP_RUNNING }, this.kept, "Keep running");
    this.node.append(element("div", { className: "ax-lab-bar" }, this.folder, choice), this.body);
    server.contents.fileChanged.connect(this.lookAgain, this);
  }

  /** With null it shows nothing, and holds nothing. */
  async follow(path: string | null) {
    const turn = ++this.turn;
    this.line?.close();
    this.clear();
    if (path === null) return;
    const views = await this.server.views().catch(() => null);
    if (turn !== this.turn) return;
    if (!views) return this.clear(notice(UNREACHABLE));

    const show = (opening: number) => {
      this.clear();
      const connection = views.connect((message) => line.post(message) || connection.interrupt(UNREACHABLE));
      this.shown = { opening, connection, unmount: views.mount(this.body, connection) };
    };
    const line = openLine(this.server, this.view, path, {
      home: (home) => {
        this.describe(home, path);
        if (home.problem) this.clear(notice(home.problem));
        else if (!home.exists) this.clear(this.invitation(path));
        else if (home.opening !== this.shown?.opening) show(home.opening);
      },
      message: (message) => this.shown?.connection.receive(message),
      lost: () => {
        this.kept.disabled = true;
        if (!this.shown) return this.clear(notice(UNREACHABLE));
        this.shown.opening = null;
        this.shown.connection.interrupt(UNREACHABLE);
      },
    });
    this.line = line;
  }

  override dispose() {
    this.follow(null);
    this.server.contents.fileChanged.disconnect(this.lookAgain, this);
    super.dispose();
  }

  /** A notebook that has been saved may now differ from its stored copy, and no commit announces that. */
  private lookAgain() {
    if (this.isVisible && !document.hidden) this.shown?.connection.report?.("visible");
  }

  private clear(...content: Node[]) {
    this.shown?.unmount();
    this.shown = undefined;
    this.body.replaceChildren(...content);
  }

  private describe({ folder, exists, kept }: Home, path: string) {
    this.folder.title = folder;
    this.folder.textContent = exists ? folder.split("/").slice(-2).join("/") : "No home";
    Object.assign(this.kept, { checked: kept, disabled: !exists });
    this.kept.onchange = async () => {
      const wanted = this.kept.checked;
      if (!(await this.run("keep", path, { folder, wanted }))) this.kept.checked = !wanted;
    };
  }

  private invitation(path: string) {
    return notice(
      element("strong", {}, "This folder has no home yet"),
      element(
        "span",
        {},
        "A home holds workflows, their runs and the inbox. In a notebook, axiom_nb.open() makes one too.",
      ),
      button("Make a home here", () => this.run("create", path)),
    );
  }

  private async run(...command: Parameters<Server["command"]>) {
    const { refusal } = await this.server.command(...command);
    if (refusal) showErrorMessage("Axiom NB", refusal.message);
    return !refusal;
  }
}
