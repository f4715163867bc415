import { Inbox } from "../inbox/Inbox";
import { widget } from "../shared/widget";

export default widget(Inbox);
