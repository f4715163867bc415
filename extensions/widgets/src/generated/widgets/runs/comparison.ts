// Generated from axiom_nb/widgets/runs/comparison by extensions/generate_types.py. Do not edit.
import type { ShownCell as notebooks_ShownCell } from "../previews/notebooks";
import type { Value as stored_values_Value } from "../previews/stored_values";

export type CellPair = {
  label: string;
  sides: (notebooks_ShownCell | null)[];
  differs: boolean;
};

export type ComparedRun = {
  id: string;
  title: string;
  status: string;
  revision: number;
  started_at: string;
  ended_at: string | null;
};

export type ComparisonState = {
  runs: ComparedRun[];
  inputs: ValuePair[];
  outputs: ValuePair[];
  /** The steps that have an executed notebook in either run. */
  notebooks: string[];
  /** The one of them that is shown. */
  notebook: string | null;
  cells: CellPair[];
  /** What was left out. */
  note: string | null;
};

export type ValuePair = {
  name: string;
  /** Null where a run has no value of that name. */
  sides: (stored_values_Value | null)[];
  differs: boolean;
};
