/** What the JupyterLab extension does for any view on its page, whether in a panel or in a cell's output. */
export interface JupyterLab {
  /** Opens a file, given by its absolute path. Each of these resolves to why it failed, or to null. */
  open(path: string, options?: { runFirstCell?: boolean }): Promise<string | null>;
  /** If the file is open with unsaved changes, asks the user to save them. */
  saveFirst(path: string): Promise<string | null>;
  /** Turns on "Keep running" for the home in that folder. */
  keepRunning(home: string): Promise<string | null>;
}

// The extension and the views are separate bundles, so they meet on the window.
const shared = window as { axiomJupyterLab?: JupyterLab };

/** Undefined outside JupyterLab. */
export const jupyterLab = () => shared.axiomJupyterLab;

export function provideJupyterLab(lab: JupyterLab) {
  shared.axiomJupyterLab = lab;
}
