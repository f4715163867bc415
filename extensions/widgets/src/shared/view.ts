import type { ComponentType } from "react";

/** A view draws plain state and sends commands. It knows nothing of Jupyter, so any page can host it. */
export interface ViewProps<State> {
  state: State;
  send: Send;
}

export type AnyView = ComponentType<ViewProps<never>>;

export type Request = (command: string, args?: Record<string, unknown>) => Promise<Reply>;

export interface Reply {
  refusal: Refusal | null;
  /** What the command returned. */
  result: unknown;
  /** What it may have got wrong, though it was carried out. */
  warnings?: string[];
}

/** Resolves to null when the command was carried out. */
export type Send = (command: string, args?: Record<string, unknown>) => Promise<Refusal | null>;

export interface Refusal {
  /** Set if only a lost connection was in the way. */
  isInterruption?: boolean;
  message: string;
  /** The cause for each form field at fault. */
  fields?: Record<string, string>;
}

export interface Page<Row> {
  rows: Row[];
  offset: number;
  size: number;
  total: number;
}

/** Names and values, already cut to size and written as text. */
export type Values = [name: string, text: string][];
