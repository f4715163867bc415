// Generated from axiom_nb/widgets/view by extensions/generate_types.py. Do not edit.

export type Paged = {
  offset: number;
  size: number;
  total: number;
};
