import { RunList } from "../runs/RunList";
import { widget } from "../shared/widget";

export default widget(RunList);
