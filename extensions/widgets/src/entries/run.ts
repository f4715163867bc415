import { RunView } from "../run/RunView";
import { widget } from "../shared/widget";

export default widget(RunView);
