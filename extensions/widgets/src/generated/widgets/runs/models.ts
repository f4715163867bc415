// Generated from axiom_nb/widgets/runs/models by extensions/generate_types.py. Do not edit.
import type { ErrorPart as notebooks_ErrorPart } from "../previews/notebooks";
import type { HtmlPart as notebooks_HtmlPart } from "../previews/notebooks";
import type { MarkdownPart as notebooks_MarkdownPart } from "../previews/notebooks";
import type { PicturePart as notebooks_PicturePart } from "../previews/notebooks";
import type { SourcePart as notebooks_SourcePart } from "../previews/notebooks";
import type { StoredEvent as events_StoredEvent } from "../events";
import type { StoredFile as stored_values_StoredFile } from "../previews/stored_values";
import type { TextPart as notebooks_TextPart } from "../previews/notebooks";
import type { Value as stored_values_Value } from "../previews/stored_values";

export type Attempt = {
  n: number;
  attempt: number;
  worker: string | null;
  outcome: string | null;
  started_at: string | null;
  ended_at: string | null;
  error: string | null;
  log: string | null;
  notebook: string | null;
  progress: number[] | null;
  cell: number | null;
  /** The source and the newest picture of the running cell. */
  parts: (notebooks_SourcePart | notebooks_TextPart | notebooks_ErrorPart | notebooks_MarkdownPart | notebooks_PicturePart | notebooks_HtmlPart)[];
};

export type Branch = {
  split: string;
  label: string;
  node: string;
  status: string;
  count: number;
};

export type CellRow = {
  number: number;
  /** The line of its source that best tells what it does. */
  line: string;
  status: string;
  seconds: number | null;
  is_setup: boolean;
  /** The steps of its ctx calls. */
  steps: ListedStep[];
};

export type Children = {
  runs: RelatedRun[];
  total: number;
};

export type ContextPart = {
  name: "context";
  value: stored_values_Value | null;
};

export type Drawing = {
  nodes: Node[];
  edges: Edge[];
  /** The node where the run is, or where it ended. */
  focus: string | null;
  /** What was left out. */
  note: string | null;
};

export type Drawn = {
  drawing: Drawing;
  branches: Branch[];
};

export type Edge = {
  id: string;
  source: string;
  target: string;
  label: string;
  /** Whether it is for a timeout or an error. */
  exceptional: boolean;
  taken: boolean;
};

export type EventPart = {
  name: "event";
  event: events_StoredEvent | null;
};

export type InputsPart = {
  name: "inputs";
  value: stored_values_Value | null;
};

export type ListedStep = {
  name: string;
  title: string;
  status: string;
  origin: "cached" | "reused" | null;
};

export type MapProgress = {
  items: number;
  done: number;
  failed: number;
};

export type Node = {
  id: string;
  /** The region that holds it. */
  parent: string | null;
  /** The type of a graph's node, or the kind of a step. */
  type: string;
  title: string;
  /** Null until the node is visited. */
  status: string | null;
  visits: number;
  failures: number;
  progress: RegionProgress | null;
  origin: "cached" | "reused" | null;
  map: MapProgress | null;
  /** Whether any of its visits gave a warning. */
  warned: boolean;
};

export type NotebookCells = {
  file: string;
  /** The executed copy, from the home's folder. */
  path: string | null;
  attempt: number | null;
  has_checkpoints: boolean;
  total: number;
  finished: number;
  cells: CellRow[];
  opened: OpenedCell | null;
};

export type OpenAttempt = {
  /** The attempt's number in the home. */
  n: number;
  /** The name of its step. */
  name: string;
  visit: number;
  title: string;
  /** How much is done, and of how much. */
  progress: number[] | null;
  /** The cell that is running. */
  cell: number | null;
  /** How many cells its notebook has, if that is known. */
  cells: number | null;
  /** The last line of its log. */
  line: string;
};

export type OpenedCell = {
  number: number;
  parts: (notebooks_SourcePart | notebooks_TextPart | notebooks_ErrorPart | notebooks_MarkdownPart | notebooks_PicturePart | notebooks_HtmlPart)[];
  /** Whether the variables from before it have been saved. */
  has_variables: boolean;
  /** Null unless they have been asked for. */
  variables: Variable[] | null;
};

export type RegionProgress = {
  done: number;
  total: number;
};

export type RelatedRun = {
  id: string;
  title: string;
  status: string;
};

export type Report = {
  step_n: number;
  title: string;
  file: stored_values_StoredFile;
};

export type Reuse = {
  reused: number;
  steps: number;
};

export type RunHeading = {
  id: string;
  title: string;
  workflow: string;
  revision: number;
  /** Null once the workflow has been removed. */
  newest_revision: number | null;
  labels: string[];
  schedule: string | null;
  forked_from: string | null;
  subject: string;
  status: string;
  started_at: string;
  ended_at: string | null;
  /** Why it waits, is blocked or has failed. */
  reasons: string[];
  /** Whether it waits for a person. */
  asks: boolean;
  /** A sentence for each definition that runs apart after a crash. */
  quarantines: string[];
  parent: RelatedRun | null;
  /** How many of a fork's steps have the results of an earlier run. */
  reuse: Reuse | null;
  stale: StaleFile[];
};

export type RunState = {
  run: RunHeading;
  warnings: RunWarning[];
  under_way: OpenAttempt[];
  /** The names of the steps that have not begun. */
  queued: string[];
  reports: Report[];
  children: Children | null;
  selected: Selection | null;
  part: StepsPart | EventPart | InputsPart | ContextPart;
  drawing: Drawing;
  branches: Branch[];
  /** A notebook workflow's cells, in place of a drawing. */
  notebook: NotebookCells | null;
};

export type RunWarning = {
  message: string;
  /** The first step that gave it, if a step did. */
  step: string | null;
  title: string | null;
  visit: number | null;
  /** How many steps gave it. */
  steps: number;
  /** How many warnings the run has. */
  total: number;
};

export type Selection = {
  node: string;
  visit: Visit | null;
};

export type StaleFile = {
  /** The name of the action, or of the notebook workflow. */
  name: string;
  file: string;
};

export type StepsPart = {
  name: "steps";
  steps: TimedStep[];
  /** Set if the home has a clock of its own. */
  now: string | null;
};

export type TimedStep = {
  n: number;
  name: string;
  /** Which visit to that name it is. */
  number: number;
  title: string;
  kind: string;
  status: string;
  attempt: number;
  started_at: string;
  ended_at: string | null;
  origin: "cached" | "reused" | null;
  /** Set for a map. */
  items: number | null;
  /** How many steps the run has. */
  total: number;
};

export type Variable = {
  name: string;
  type: string;
  text: string;
};

export type Visit = {
  n: number;
  /** Which visit to the node it is, from 1. */
  number: number;
  visits: number;
  title: string;
  kind: string;
  status: string;
  started_at: string;
  ended_at: string | null;
  /** Null also for a step that sends an action's report. */
  action: string | null;
  error: string | null;
  traceback: string | null;
  input: stored_values_Value | null;
  output: stored_values_Value | null;
  /** Set while it is queued. */
  waiting_for: string | null;
  warnings: string[];
  attempts: Attempt[];
  /** The run that computed its result. */
  cached_from: string | null;
  reused_from: string | null;
  /** The map that it is an item of. */
  map: string | null;
  notebook: NotebookCells | null;
  child: RelatedRun | null;
  progress: MapProgress | null;
  items: ListedStep[];
};
