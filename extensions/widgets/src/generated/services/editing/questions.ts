// Generated from axiom_nb/services/editing/questions by extensions/generate_types.py. Do not edit.

export type Confirmation = {
  questions: string[];
  button: string;
  new_name: string | null;
};

export type Saved = {
  name: string;
  revision: number;
  is_changed: boolean;
};
