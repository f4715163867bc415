// Generated from axiom_nb/widgets/definitions/actions by extensions/generate_types.py. Do not edit.
import type { ActionForm as action_form_ActionForm } from "./action_form";
import type { DefinitionFacts as page_DefinitionFacts } from "./page";
import type { ModeForm as action_modes_ModeForm } from "./action_modes";
import type { Removed as removal_Removed } from "../../services/editing/removal";
import type { Setting as description_Setting } from "../../graph/node_types/description";

export type ActionDraft = {
  name: string;
  revision: number | null;
  form: action_form_ActionForm;
  modes: action_modes_ModeForm[];
  folder: string;
  cache_folder: string;
  retry_settings: description_Setting[];
};

export type ActionRow = {
  name: string;
  paused: boolean;
  mode: string;
  description: string | null;
  inputs: string | null;
  outputs: string | null;
  defined_at: string;
  stale: string | null;
};

export type ActionState = {
  definition: page_DefinitionFacts | null;
  removed: removal_Removed | null;
  stale: string | null;
  quarantine: string[];
  gated: boolean;
  is_cached: boolean;
  function: PythonAction | null;
  uses: ActionUse[];
};

export type ActionUse = {
  n: number;
  run_id: string;
  title: string;
  status: string;
  error: string | null;
  started_at: string;
  ended_at: string | null;
};

export type ActionsState = {
  rows: ActionRow[];
  offset: number;
  size: number;
  total: number;
  search: string;
};

export type PythonAction = {
  source: string;
  settings: [string, string][];
};
