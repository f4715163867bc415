/** Reaching axiom_nb/lab, with Jupyter's own settings: its base URL, its token and its XSRF cookie. */
import type { JupyterFrontEnd } from "@jupyterlab/application";
import { URLExt } from "@jupyterlab/coreutils";
import { type Contents, ServerConnection } from "@jupyterlab/services";
import type { Connection, Transport } from "../../widgets/src/shared/transport";

interface Views {
  connect(post: (message: object) => void): Connection;
  mount(element: HTMLElement, transport: Transport, scope?: string): () => void;
}

export const UNREACHABLE =
  "Axiom NB cannot reach the Jupyter server. If it was installed while Jupyter was running, restart Jupyter.";

const LONGEST_PLACE = 6000;

export class Server {
  private loading: Promise<Views> | undefined;

  constructor(
    private settings: ServerConnection.ISettings,
    readonly contents: Contents.IManager,
  ) {}

  /** The bundle that notebooks' widgets use. It is fetched when first wanted, to keep Lab's start quick. */
  views(): Promise<Views> {
    const url = (file: string) => URLExt.join(this.settings.baseUrl, "static/axiom_nb", file);
    this.loading ??= import(url("views.js")).then((views) => {
      const sheet = Object.assign(document.createElement("link"), {
        rel: "stylesheet",
        href: url("views.css"),
      });
      return new Promise((resolve) => {
        sheet.onload = sheet.onerror = () => resolve(views);
        document.head.append(sheet);
      });
    });
    return this.loading;
  }

  async command(name: string, path: string, args: object = {}): ReturnType<Transport["request"]> {
    const url = `${URLExt.join(this.settings.baseUrl, "axiom-nb/commands", name)}?${new URLSearchParams({ path })}`;
    let message = UNREACHABLE;
    try {
      const request = { method: "POST", body: JSON.stringify(args) };
      const response = await ServerConnection.makeRequest(url, request, this.settings);
      if (response.ok) return await response.json();
      if (response.status !== 404) message = (await ServerConnection.ResponseError.create(response)).message;
    } catch {}
    return { refusal: { message }, result: null };
  }

  /** `place` is a dashboard's, from before a reload or a reconnection. */
  socket(view: string, path: string, place?: unknown) {
    const { wsUrl, appendToken, token } = this.settings;
    const query = new URLSearchParams(appendToken && token ? { path, token } : { path });
    const where = JSON.stringify(place ?? null);
    // A proxy would refuse a very long address, and the panel would then never connect.
    if (place && encodeURIComponent(where).length < LONGEST_PLACE) query.set("place", where);
    return new this.settings.WebSocket(`${URLExt.join(wsUrl, "axiom-nb/panels", view)}?${query}`);
  }
}

let server: Server | undefined;

export function serverOf(app: JupyterFrontEnd) {
  server ??= new Server(app.serviceManager.serverSettings, app.serviceManager.contents);
  return server;
}
