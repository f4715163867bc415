// Generated from axiom_nb/widgets/definitions/action_modes by extensions/generate_types.py. Do not edit.

export type ModeForm = {
  name: string;
  boxes: TextBox[];
  example: string;
};

export type TextBox = {
  key: string;
  stored_key: string;
  label: string;
  hint: string;
  lines: number;
  is_required: boolean;
};
