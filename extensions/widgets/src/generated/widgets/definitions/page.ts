// Generated from axiom_nb/widgets/definitions/page by extensions/generate_types.py. Do not edit.

export type DefinitionFacts = {
  name: string;
  title: string;
  revision: number;
  paused: boolean;
  place: string | null;
  defined_at: string;
};
