// Generated from axiom_nb/widgets/schedules by extensions/generate_types.py. Do not edit.
import type { BackfillPlan as schedules_BackfillPlan } from "../services/read_models/schedules";
import type { CalendarMonth as schedules_CalendarMonth } from "../services/read_models/schedules";
import type { CronPreview as schedules_CronPreview } from "../services/read_models/schedules";
import type { NotebookUser as schedules_NotebookUser } from "../services/read_models/schedules";
import type { ScheduleForm as schedules_ScheduleForm } from "../services/read_models/schedules";
import type { ScheduleSaved as schedules_ScheduleSaved } from "../services/read_models/schedules";
import type { ScheduleSummary as schedules_ScheduleSummary } from "../services/read_models/schedules";

export type NotebookSchedulesState = {
  notebook: string;
  file_version: string | null;
  schedules: ScheduleList;
  users: schedules_NotebookUser[];
};

export type ScheduleList = {
  rows: schedules_ScheduleSummary[];
  offset: number;
  size: number;
  total: number;
  scope: string;
  executor: "kernel" | "lasting" | "none";
  home: string;
};

export type ScheduleResults = {
  preview: schedules_CronPreview;
  form: schedules_ScheduleForm;
  saved: schedules_ScheduleSaved;
  calendar: schedules_CalendarMonth;
  plan: schedules_BackfillPlan;
};
