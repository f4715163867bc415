// Generated from axiom_nb/widgets/inbox/contents by extensions/generate_types.py. Do not edit.
import type { FormField as forms_FormField } from "./forms";
import type { ShownRecord as values_ShownRecord } from "./values";
import type { ValueFile as attachments_ValueFile } from "../previews/attachments";

export type TaskContents = {
  description: string;
  /** Made from Markdown, with no raw HTML, image or unsafe link. */
  body_html: string;
  values: values_ShownRecord;
  files: attachments_ValueFile[];
  form: forms_FormField[];
  /** By field, why the workflow did not accept the last answer. */
  faults: Record<string, string>;
  answers: values_ShownRecord;
};
