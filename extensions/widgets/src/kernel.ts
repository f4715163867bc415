/** Tells a widget when its kernel has gone, which ipywidgets does not. */

interface Signal {
  connect(listener: () => void): void;
  disconnect(listener: () => void): void;
}

/** The part of `Kernel.IKernelConnection`, in @jupyterlab/services, that is used here. */
export interface Kernel {
  status: string;
  connectionStatus: string;
  isDisposed: boolean;
  statusChanged: Signal;
  connectionStatusChanged: Signal;
  disposed: Signal;
  requestCommInfo(filter: { target_name: string }): Promise<{ content: { comms?: object } }>;
}

const GONE =
  "This view has stopped, because its kernel was restarted or shut down. Your runs and tasks are safe. " +
  "Run the cell that calls axiom_nb.open(), and then this cell, again.";
const DISCONNECTED = "This view is out of date, because the kernel cannot be reached. Reconnecting…";
const ENDED = ["restarting", "autorestarting", "terminating", "dead"];

/** Calls back with why the widget cannot be reached, or with "" once it can again. Returns what stops that. */
export function watchKernel(kernel: Kernel, commId: string, report: (problem: string) => void) {
  let problem = "";
  const set = (now: string) => {
    if (problem === GONE || problem === now) return;
    problem = now;
    report(now);
  };
  const check = async () => {
    if (kernel.isDisposed || ENDED.includes(kernel.status)) return set(GONE);
    if (kernel.connectionStatus !== "connected") return set(DISCONNECTED);
    if (problem !== DISCONNECTED && kernel.status !== "starting") return;
    // Another tab may have restarted the kernel, and then only the kernel knows.
    const reply = await kernel.requestCommInfo({ target_name: "jupyter.widget" }).catch(() => null);
    if (reply?.content.comms) set(commId in reply.content.comms ? "" : GONE);
  };
  const signals = [kernel.statusChanged, kernel.connectionStatusChanged, kernel.disposed];
  for (const signal of signals) signal.connect(check);
  check();
  return () => {
    for (const signal of signals) signal.disconnect(check);
  };
}
