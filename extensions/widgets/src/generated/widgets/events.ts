// Generated from axiom_nb/widgets/events by extensions/generate_types.py. Do not edit.
import type { Miss as event_explanations_Miss } from "../services/event_explanations";
import type { SourceSummary as firings_SourceSummary } from "./firings";

export type EventRow = {
  n: number;
  type: string;
  ref: string | null;
  source: string;
  received_at: string;
  outcomes: string[];
};

export type EventState = {
  event: StoredEvent;
  rows: LedgerRow[];
  offset: number;
  size: number;
  total: number;
  misses: event_explanations_Miss[];
  more_misses: number;
};

export type EventsState = {
  part: "log" | "sources" | "subscriptions";
  counts: Record<string, number>;
  search: string;
  outcome: string;
  offset: number;
  size: number;
  total: number;
  events: EventRow[];
  subscriptions: SubscriptionRow[];
  sources: firings_SourceSummary[];
};

export type LedgerRow = {
  n: number;
  subscription: string | null;
  outcome: string;
  detail: string | null;
  recorded_at: string;
  run_id: string | null;
  run_title: string | null;
};

export type StoredEvent = {
  n: number;
  id: string;
  type: string;
  ref: string | null;
  has_subject: boolean;
  source: string;
  time: string;
  received_at: string;
  actor: string | null;
  repository: string | null;
  payload: Record<string, unknown> | null;
};

export type SubscriptionRow = {
  name: string;
  paused: boolean;
  on: string[];
  filter: string | null;
  start: string[];
  dispatch: boolean;
};
