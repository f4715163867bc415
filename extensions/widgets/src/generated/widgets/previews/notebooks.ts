// Generated from axiom_nb/widgets/previews/notebooks by extensions/generate_types.py. Do not edit.

export type ErrorPart = {
  kind: "error";
  text: string;
};

export type HtmlPart = {
  kind: "html";
  html: string;
};

export type MarkdownPart = {
  kind: "markdown";
  html: string;
};

export type PicturePart = {
  kind: "picture";
  url: string;
};

export type ShownCell = {
  count: number | null;
  parts: (SourcePart | TextPart | ErrorPart | MarkdownPart | PicturePart | HtmlPart)[];
  running: boolean;
};

export type SourcePart = {
  kind: "source";
  text: string;
};

export type TextPart = {
  kind: "text";
  text: string;
};
