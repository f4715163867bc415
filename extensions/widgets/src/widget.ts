import type { RenderProps } from "@anywidget/types";
import { mount } from "./mount";
import { randomId } from "./shared/format";
import { connect, type Snapshot } from "./shared/transport";

/** Hosts a view in a Jupyter widget. The other end is axiom_nb/widgets/live.py. */
function show({ model, el }: RenderProps<{ _snapshot: Snapshot }>) {
  const output = randomId();
  const connection = connect((message) => model.send({ ...message, output }));
  const update = () => connection.receive(model.get("_snapshot"));
  model.on("msg:custom", connection.receive);
  model.on("change:_snapshot", update);
  update();
  return mount(el, connection);
}

export default { initialize: () => ({ show }) };
