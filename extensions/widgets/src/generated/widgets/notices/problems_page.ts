// Generated from axiom_nb/widgets/notices/problems_page by extensions/generate_types.py. Do not edit.
import type { Diagnosis as operations_Diagnosis } from "../../services/read_models/operations";
import type { ShownProblem as operations_ShownProblem } from "../../services/read_models/operations";

export type ProblemsPageState = {
  problems: operations_ShownProblem[];
  failure: operations_Diagnosis | null;
};
