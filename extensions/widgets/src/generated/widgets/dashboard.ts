// Generated from axiom_nb/widgets/dashboard by extensions/generate_types.py. Do not edit.
import type { ShownProblem as operations_ShownProblem } from "../services/read_models/operations";

export type DashboardState = {
  tabs: Tab[];
  tab: string;
  back: string | null;
  page: ShownPage;
  place: Place;
  problems: ProblemList | null;
};

export type PagePlace = {
  key: number;
  view: string;
  args: Record<string, unknown>;
};

export type Place = {
  tab: string;
  trails: Record<string, PagePlace[]>;
};

export type ProblemList = {
  problems: operations_ShownProblem[];
  total: number;
  home: string;
};

export type ShownPage = {
  key: number;
  view: string;
  state: unknown;
  problem: string;
};

export type Tab = {
  kind: string;
  label: string;
  badge: number | null;
};
