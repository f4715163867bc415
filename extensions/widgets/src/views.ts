import { ActionList } from "./actions/ActionList";
import { ActionPage } from "./actions/ActionPage";
import { FlowFile } from "./editor/FlowFile";
import { EventPage } from "./events/EventPage";
import { Events } from "./events/Events";
import { Subscription } from "./events/Subscription";
import { FilePage } from "./files/FilePage";
import { History } from "./history/History";
import { Inbox } from "./inbox/Inbox";
import { HeartbeatPage } from "./notices/HeartbeatPage";
import { NoticeList } from "./notices/NoticeList";
import { NoticePage } from "./notices/NoticePage";
import { RunView } from "./run/RunView";
import { CompareRuns } from "./runs/CompareRuns";
import { RunList } from "./runs/RunList";
import { Firings } from "./schedules/Firings";
import { NotebookSchedules, SchedulesTab } from "./schedules/Schedules";
import type { AnyView } from "./shared/view";
import { SubjectList } from "./subjects/SubjectList";
import { Timeline } from "./timeline/Timeline";
import { WorkflowList } from "./workflows/WorkflowList";
import { WorkflowView } from "./workflows/WorkflowView";

/** The component for each `kind` of View in axiom_nb/widgets. */
export const VIEWS: Record<string, AnyView> = {
  action: ActionPage,
  actions: ActionList,
  event: EventPage,
  events: Events,
  file: FilePage,
  firings: Firings,
  "flow-file": FlowFile,
  heartbeat: HeartbeatPage,
  history: History,
  inbox: Inbox,
  "notebook-schedules": NotebookSchedules,
  notice: NoticePage,
  notices: NoticeList,
  run: RunView,
  "compare-runs": CompareRuns,
  runs: RunList,
  schedules: SchedulesTab,
  subject: Timeline,
  subjects: SubjectList,
  subscription: Subscription,
  workflow: WorkflowView,
  workflows: WorkflowList,
};
