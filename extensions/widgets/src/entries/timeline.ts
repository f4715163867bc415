import { widget } from "../shared/widget";
import { Timeline } from "../timeline/Timeline";

export default widget(Timeline);
