// Generated from axiom_nb/widgets/inbox/forms by extensions/generate_types.py. Do not edit.

export type FormField = {
  name: string;
  label: string;
  description: string | null;
  control: "boolean" | "choice" | "choices" | "date" | "datetime" | "group" | "json" | "json-list" | "list" | "local-datetime" | "number" | "select" | "text" | "textarea" | "time";
  required: boolean;
  /** For a list or a group, JSON in which every value is text. */
  initial: string;
  /** The value and the label of each. */
  options: [string, string][];
  /** A group's fields, or the one field of a list's items. */
  fields: FormField[];
  /** Whether its value is quoted inside a list or a group. */
  is_text: boolean;
  /** Whether blank means null inside a list or a group. */
  nullable: boolean;
};
