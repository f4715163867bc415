// Generated from axiom_nb/widgets/definitions/action_form by extensions/generate_types.py. Do not edit.
import type { ActionOptions as action_options_ActionOptions } from "./action_options";

export type ActionForm = {
  mode: string;
  texts: Record<string, string>;
  inputs: FieldRow[];
  outputs: FieldRow[];
  notebook: NotebookSettings;
  options: action_options_ActionOptions;
  others: string;
};

export type FieldRow = {
  name: string;
  type: string;
  required: boolean;
  stored: string;
};

export type NotebookSettings = {
  exact: boolean;
  fork: boolean;
  report: boolean;
  title: string;
  to: string;
  code: boolean;
};
