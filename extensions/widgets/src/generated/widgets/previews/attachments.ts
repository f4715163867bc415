// Generated from axiom_nb/widgets/previews/attachments by extensions/generate_types.py. Do not edit.
import type { PreviewTable as tables_PreviewTable } from "./tables";
import type { ShownCell as notebooks_ShownCell } from "./notebooks";

export type Preview = {
  cells?: notebooks_ShownCell[];
  image?: string;
  note?: string | null;
  report?: boolean;
  table?: tables_PreviewTable;
  text?: string;
};

export type ValueFile = {
  bytes: number;
  digest: string;
  missing: boolean;
  name: string;
  shows_as: "picture" | "report" | null;
};
