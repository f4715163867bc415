import type { RenderProps } from "@anywidget/types";
import { type Kernel, watchKernel } from "./kernel";
import { mount } from "./mount";
import { randomId } from "./shared/format";
import { connect, type Snapshot } from "./shared/transport";

type Traits = { _snapshot: Snapshot; _table_class: string; _scope: string; _comm_id: string };

/** Hosts a view in a Jupyter widget. The other end is axiom_nb/widgets/live.py. */
function show({ model, el }: RenderProps<Traits>) {
  const output = randomId();
  const connection = connect((message) => model.send({ ...message, output }));
  const update = () => connection.receive(model.get("_snapshot"));
  model.on("msg:custom", connection.receive);
  model.on("change:_snapshot", update);
  update();
  const unmount = mount(el, connection, model.get("_scope"));
  // JupyterLab and Jupyter Notebook give their kernel. Other hosts need not.
  const { kernel } = model.widget_manager as { kernel?: Kernel | null };
  const unwatch =
    kernel &&
    watchKernel(kernel, model.get("_comm_id"), (problem) =>
      problem ? connection.interrupt(problem) : update(),
    );
  const unhide = hide(`.${model.get("_table_class")}`);
  return () => {
    unwatch?.();
    unmount();
    unhide();
  };
}

/** The next output is a table, for when there is no live view. */
function hide(table: string) {
  const style = document.head.appendChild(document.createElement("style"));
  style.textContent = `${table}, .jp-OutputArea-child:has(> * > ${table}) { display: none !important }`;
  return () => style.remove();
}

export default { initialize: () => ({ show }) };
