// Generated from axiom_nb/lab/panels by extensions/generate_types.py. Do not edit.

export type HomeCounts = {
  count: number;
  problems: number;
  headline: string;
};

export type HomeStatus = {
  folder: string;
  exists: boolean;
  kept: boolean;
  may_be_stopped: boolean;
  problem: string;
  opening: number;
};
