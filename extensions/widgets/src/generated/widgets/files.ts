// Generated from axiom_nb/widgets/files by extensions/generate_types.py. Do not edit.
import type { Preview as attachments_Preview } from "./previews/attachments";

export type DatedFile = {
  name: string;
  /** Relative to the home's folder. */
  path: string;
  bytes: number;
  changed_at: string;
};

export type FileState = {
  name: string;
  /** Relative to the home's folder. */
  path: string;
  bytes: number;
  changed_at: string;
  /** Differs whenever the file does. */
  version: string;
  /** The number of a notebook's cell that is running. */
  cell: number | null;
  preview: attachments_Preview;
};
