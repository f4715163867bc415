import { showErrorMessage } from "@jupyterlab/apputils";
import { Widget } from "@lumino/widgets";
import type { HomeStatus } from "../../widgets/src/generated/lab/panels";
import type { Connection } from "../../widgets/src/shared/transport";
import { button, element, notice } from "./dom";
import { keptPlace } from "./place";
import { type Server, UNREACHABLE } from "./server";
import { openSocket, type PanelSocket } from "./socket";

const KEEP_RUNNING =
  "This Jupyter server fires the home's schedules and runs its actions, with every notebook closed. " +
  "That executes the code that is stored in the home.";
const MAY_BE_STOPPED =
  "This server may be stopped when you are away, and its schedules with it. Its administrator can prevent that.";
const RECONNECTING = "The connection to the Jupyter server was lost, so this is out of date. Reconnecting…";

/** A view of the home that is nearest to a path, under a bar with that home's name and "Keep running". */
export class HomePanel extends Widget {
  private folder = element("span", { className: "ax-lab-folder" });
  private kept = element("input", { type: "checkbox", disabled: true });
  private warning = element("div", { className: "ax-lab-warning", hidden: true }, MAY_BE_STOPPED);
  protected body = element("div", { className: "ax-lab-body" });
  private socket: PanelSocket | undefined;
  private shown: { home: string; connection: Connection; unmount(): void } | undefined;
  /** A command that was given before the view was shown. */
  private waiting: Parameters<Connection["request"]> | undefined;
  /** Counts the calls of `follow`, so that one that was overtaken while it waited does nothing. */
  private calls = 0;

  /** What is typed into the panel is kept under the name `scope`. */
  constructor(
    private server: Server,
    private view: string,
    readonly scope: string,
  ) {
    super();
    this.addClass("ax-lab");
    const choice = element("label", { title: KEEP_RUNNING }, this.kept, "Keep running");
    this.node.append(
      element("div", { className: "ax-lab-bar" }, this.folder, choice),
      this.warning,
      this.body,
    );
  }

  /** With null the panel shows nothing, and lets the server close the home. */
  async follow(path: string | null) {
    const call = ++this.calls;
    this.socket?.close();
    this.clear();
    if (path === null) return;
    const views = await this.server.views().catch(() => null);
    if (call !== this.calls) return;
    if (!views) return this.clear(notice(UNREACHABLE));

    const mount = (home: string) => {
      this.clear();
      const post = (message: object) => socket.post(message) || connection.interrupt(RECONNECTING);
      const connection = views.connect(post);
      this.shown = { home, connection, unmount: views.mount(this.body, connection, `${this.scope} ${home}`) };
    };
    const place = keptPlace(this.scope);
    const socket = openSocket(() => this.server.socket(this.view, path, place.read()), {
      home: (home) => {
        this.describe(home, path);
        if (home.problem) this.clear(notice(home.problem));
        else if (!home.exists) this.clear(this.invitation(path));
        else if (home.folder !== this.shown?.home) mount(home.folder);
        // After a reconnection the view stays mounted, so that it keeps all that was typed into it.
        else this.shown.connection.report?.(this.isVisible && !document.hidden ? "visible" : "hidden");
      },
      message: (message) => {
        this.shown?.connection.receive(message);
        if (!("state" in message)) return;
        place.write((message.state as { place?: unknown }).place);
        if (this.waiting) this.shown?.connection.request(...this.waiting);
        this.waiting = undefined;
      },
      lost: () => {
        this.kept.disabled = true;
        if (this.shown) this.shown.connection.interrupt(RECONNECTING);
        else this.clear(notice(UNREACHABLE));
      },
    });
    this.socket = socket;
  }

  /** Sends a command to the view, as soon as one is shown. */
  send(command: string, args: Record<string, unknown>) {
    if (this.shown) this.shown.connection.request(command, args);
    else this.waiting = [command, args];
  }

  override dispose() {
    this.follow(null);
    super.dispose();
  }

  private clear(...content: Node[]) {
    this.shown?.unmount();
    this.shown = undefined;
    this.body.replaceChildren(...content);
  }

  private describe({ folder, exists, kept, may_be_stopped }: HomeStatus, path: string) {
    this.folder.title = folder;
    this.folder.textContent = exists ? folder.split("/").slice(-2).join("/") : "No home";
    Object.assign(this.kept, { checked: kept, disabled: !exists });
    this.warning.hidden = !(kept && may_be_stopped);
    this.kept.onchange = async () => {
      const wanted = this.kept.checked;
      if (!(await this.run("keep", path, { folder, wanted }))) this.kept.checked = !wanted;
    };
  }

  private invitation(path: string) {
    return notice(
      element("strong", {}, "This folder has no home yet"),
      element("span", {}, "A home is a hidden folder that holds workflows, schedules, runs and the inbox."),
      button("Make a home here", () => this.run("create", path)),
    );
  }

  private async run(...command: Parameters<Server["command"]>) {
    const { refusal } = await this.server.command(...command);
    if (refusal) showErrorMessage("Axiom NB", refusal.message);
    return !refusal;
  }
}
