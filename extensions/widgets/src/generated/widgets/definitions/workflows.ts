// Generated from axiom_nb/widgets/definitions/workflows by extensions/generate_types.py. Do not edit.
import type { DefinitionFacts as page_DefinitionFacts } from "./page";
import type { FormField as forms_FormField } from "../inbox/forms";
import type { Removed as removal_Removed } from "../../services/editing/removal";
import type { RevisionSummary as definitions_RevisionSummary } from "../../services/read_models/definitions";
import type { ScheduleList as schedules_ScheduleList } from "../schedules";

export type NotebookCell = {
  number: number;
  is_code: boolean;
  source: string;
};

export type StartingSubscription = {
  name: string;
  enabled: boolean;
  types: string[];
  filter: string | null;
  gathering: string | null;
};

export type WorkflowContent = {
  revision: number;
  form: forms_FormField[];
  text: string;
  note: string;
  notebook: string | null;
  cells: NotebookCell[];
};

export type WorkflowRow = {
  name: string;
  title: string;
  description: string | null;
  style: "function" | "graph" | "notebook";
  revision: number;
  paused: boolean;
  place: string | null;
  defined_at: string;
  triggers: number;
};

export type WorkflowState = {
  home: string;
  name: string | null;
  workflow: page_DefinitionFacts | null;
  removed: removal_Removed | null;
  style: "function" | "graph" | "notebook";
  stale: string | null;
  callees_version: string;
  revisions: definitions_RevisionSummary[];
  subscriptions: StartingSubscription[];
  schedules: schedules_ScheduleList;
};

export type WorkflowsState = {
  rows: WorkflowRow[];
  offset: number;
  size: number;
  total: number;
};
