import { Inbox } from "./inbox/Inbox";
import { RunView } from "./run/RunView";
import { RunList } from "./runs/RunList";
import type { AnyView } from "./shared/view";
import { Timeline } from "./timeline/Timeline";

/** The component for each `kind` of View in axiom_nb/widgets. */
export const VIEWS: Record<string, AnyView> = {
  inbox: Inbox,
  run: RunView,
  runs: RunList,
  subject: Timeline,
};
