// Generated from axiom_nb/widgets/previews/stored_values by extensions/generate_types.py. Do not edit.

export type StoredFile = {
  bytes: number;
  missing: boolean;
  name: string;
  path: string;
  shows_as: "picture" | "report" | null;
};

export type Value = {
  files: StoredFile[];
  text: string;
};
