// Generated from axiom_nb/widgets/definitions/subscription by extensions/generate_types.py. Do not edit.
import type { DefinitionFacts as page_DefinitionFacts } from "./page";
import type { Removed as removal_Removed } from "../../services/editing/removal";

export type FilterPreview = {
  examined: number;
  matches: number;
  errors: number;
  misspellings: string[];
  rows: PreviewRow[];
};

export type PreviewRow = {
  outcome: "filter-error" | "match" | "rejected";
  type: string;
  ref: string;
  received_at: string;
  payload: string;
  reasons: string[];
};

export type SubscriptionForm = {
  on: string[];
  filter: string;
  start: string[];
  dispatch: boolean;
  if_active: string;
  gathering: "batch" | "debounce" | "none";
  debounce: string;
  batch_size: string;
  batch_within: string;
  subject: string;
};

export type SubscriptionState = {
  definition: page_DefinitionFacts | null;
  removed: removal_Removed | null;
  form: SubscriptionForm;
  workflows: string[];
  event_types: string[];
};
