/** What can be set on each thing in a workflow. The forms are drawn from these tables; the engine checks. */
import type { JsonObject } from "./json";

export type Setting = { key: string; label: string; hint?: string; advanced?: boolean } & (
  | { kind: "text" | "paragraph" | "expression" | "number" | "names" | "json" | "map" | "expressions" }
  // Text, with suggestions: these, or the names that the home or the graph has of that sort.
  | { kind: "choice"; options: string[] | "actions" | "splits" }
  // One of these. Choosing none leaves the key out.
  | { kind: "select"; options: string[] }
  // `usual` is what it means when it is left out.
  | { kind: "flag"; usual?: boolean }
  // A whole number if it looks like one, else text.
  | { kind: "word" }
  | { kind: "group"; settings: Setting[] }
  | { kind: "list"; settings: Setting[]; noun: string; named: string }
);

const text = (key: string, label: string, hint?: string): Setting => ({ kind: "text", key, label, hint });
const expression = (key: string, label: string, hint?: string): Setting => ({
  kind: "expression",
  key,
  label,
  hint,
});
const number = (key: string, label: string, hint?: string): Setting => ({ kind: "number", key, label, hint });
const names = (key: string, label: string): Setting => ({
  kind: "names",
  key,
  label,
  hint: "Names, with commas",
});
const flag = (key: string, label: string, usual = false): Setting => ({ kind: "flag", key, label, usual });
const select = (key: string, label: string, hint: string, ...options: string[]): Setting => ({
  kind: "select",
  key,
  label,
  hint,
  options,
});
const group = (key: string, label: string, ...settings: Setting[]): Setting => ({
  kind: "group",
  key,
  label,
  settings,
});
const advanced = (...settings: Setting[]) => settings.map((setting) => ({ ...setting, advanced: true }));

const fields = (key: string, label: string, noun: string): Setting => ({
  kind: "list",
  key,
  label,
  noun,
  named: "name",
  settings: [
    text("name", "Name"),
    select("type", "Type", "string", "string", "number", "boolean", "object"),
    flag("required", "Required"),
    ...advanced(
      text("label", "Label"),
      text("description", "Description"),
      text("contextKey", "Context key", "Its name"),
      { kind: "json", key: "defaultValue", label: "Default", hint: 'JSON, such as "low" or 3' },
      { kind: "choice", key: "widget", label: "Widget", options: ["text", "textarea", "select"] },
      {
        kind: "list",
        key: "options",
        label: "Options",
        noun: "option",
        named: "value",
        settings: [text("value", "Value"), text("label", "Label")],
      },
    ),
  ],
});

const TIMEOUT = text("timeout", "Timeout", "PT30M, P7D");
const QUORUM = group("quorum", "Quorum", number("required", "Approvals needed"), number("of", "Out of"));
const WHO_AND_HOW = [
  names("candidateUsers", "Users"),
  names("excludedUsers", "Excluded users"),
  select("priority", "Priority", "None", "low", "medium", "high", "urgent"),
  text("claimTimeout", "Time to claim", "PT4H"),
  names("escalateTo", "Escalate to"),
  select("delivery", "Delivery", "local", "local", "cloudevents"),
];
const RETRY = group(
  "retry",
  "Retry",
  number("maxAttempts", "Attempts", "Counting the first"),
  text("delay", "Delay", "PT0S"),
  select("backoff", "Backoff", "fixed", "fixed", "exponential"),
  number("multiplier", "Multiplier", "2"),
  text("maxDelay", "Longest delay", "PT10M"),
  flag("jitter", "Jitter"),
);

export const emptyGraph = (start: JsonObject) => ({
  nodes: [
    { id: "start", type: "start", name: "Start", config: start },
    { id: "end", type: "end", name: "End" },
  ],
  edges: [{ id: "edge", source: "start", target: "end" }],
});

export interface NodeType {
  label: string;
  purpose: string;
  /** What a new one starts with. */
  config?: JsonObject;
  /** The setting that is shown on the node. */
  shown?: string;
  settings: Setting[];
}

export const NODE_TYPES = new Map<string, NodeType>(
  Object.entries({
    start: {
      label: "Start",
      purpose: "Where a run begins",
      config: { inputs: [] },
      settings: [fields("inputs", "Inputs", "input")],
    },
    action: {
      label: "Action",
      purpose: "Runs a function, notebook or other action",
      config: { inputs: {}, outputs: [] },
      shown: "actionType",
      settings: [
        { kind: "choice", key: "actionType", label: "Action type", options: "actions" },
        { kind: "map", key: "inputs", label: "Inputs" },
        fields("outputs", "Outputs", "output"),
        TIMEOUT,
        RETRY,
        group(
          "gate",
          "Gate",
          text("reason", "Reason"),
          select("when", "When", "before", "before", "after"),
          names("candidateGroups", "Groups"),
          TIMEOUT,
          QUORUM,
          ...advanced(...WHO_AND_HOW),
        ),
      ],
    },
    "human-task": {
      label: "Task",
      purpose: "Asks a person, in the inbox",
      config: { description: "", outputs: [] },
      settings: [
        expression("title", "Title", "'Review ' += context.subject.ref"),
        text("description", "Description"),
        { kind: "paragraph", key: "body", label: "Body", hint: `Markdown, with \${…} for expressions` },
        { kind: "map", key: "inputs", label: "Values to show" },
        fields("outputs", "Form", "field"),
        names("candidateGroups", "Groups"),
        TIMEOUT,
        ...advanced(
          ...WHO_AND_HOW,
          names("outcomes", "Outcomes"),
          QUORUM,
          expression("outputMapping", "Output mapping", "A jq program"),
          select(
            "conflict",
            "On conflict",
            "LAST_WRITER_WINS",
            "LAST_WRITER_WINS",
            "FIRST_WRITER_WINS",
            "FAIL",
            "DEEP_MERGE",
          ),
          text("scope", "Scope"),
          text("templateId", "Template id"),
          { kind: "json", key: "candidateScores", label: "Candidate scores", hint: "A JSON object" },
          { kind: "json", key: "routingExperiences", label: "Routing experiences", hint: "A JSON list" },
        ),
      ],
    },
    wait: {
      label: "Wait",
      purpose: "Waits for a time",
      config: { duration: "PT1H" },
      shown: "duration",
      settings: [text("duration", "Duration", "PT30M, P7D")],
    },
    "receive-event": {
      label: "Event",
      purpose: "Waits for an event",
      config: {},
      shown: "eventType",
      settings: [
        text("eventType", "Event type", "order.paid"),
        group(
          "correlationKey",
          "Correlation",
          expression("subscriptionKey", "Run's key", "context.subject.ref"),
          expression("eventKey", "Event's key", "event.ref"),
        ),
        { kind: "expressions", key: "match", label: "Must be true", hint: "event.payload.amount > 5" },
        {
          kind: "list",
          key: "outputs",
          label: "Outputs",
          noun: "output",
          named: "contextKey",
          settings: [
            text("contextKey", "Context key"),
            expression("expression", "Expression", "event.payload.amount"),
          ],
        },
        TIMEOUT,
        {
          kind: "choice",
          key: "lookback",
          label: "Look back",
          hint: "run-start, none or a duration",
          options: ["run-start", "none"],
        },
        select("scope", "Scope", "Default", "hybrid", "subject", "any"),
      ],
    },
    publish: {
      label: "Publish",
      purpose: "Emits an event",
      config: {},
      shown: "eventType",
      settings: [
        text("eventType", "Event type", "order.cleared"),
        { kind: "map", key: "payload", label: "Payload" },
        expression("ref", "Ref", "The subject's"),
      ],
    },
    split: {
      label: "Split",
      purpose: "Takes one, some or all of its edges",
      config: { mode: "all" },
      shown: "mode",
      settings: [select("mode", "Mode", "Choose…", "one", "some", "all")],
    },
    join: {
      label: "Join",
      purpose: "Waits for the branches of a split",
      config: {},
      shown: "policy",
      settings: [
        { kind: "choice", key: "split", label: "Split", options: "splits" },
        { kind: "word", key: "policy", label: "Policy", hint: "all, any or a number" },
      ],
    },
    region: {
      label: "Region",
      purpose: "Runs a graph of its own, once or for each element",
      config: emptyGraph({}),
      shown: "forEach",
      settings: [
        expression("forEach", "For each", "context.items"),
        text("as", "As", "item"),
        expression("when", "Only when", "context.item.amount > 0"),
        number("concurrency", "At once", "1"),
        number("maxItems", "Most elements"),
        group(
          "collect",
          "Collect",
          text("contextKey", "Context key"),
          expression("expression", "Expression"),
        ),
        TIMEOUT,
        flag("interrupting", "A timeout ends it", true),
      ],
    },
    end: {
      label: "End",
      purpose: "Ends the run, or its branch",
      settings: [flag("terminate", "End every branch")],
    },
  } satisfies Record<string, NodeType>),
);

export const EDGE_SETTINGS = [
  text("label", "Label"),
  expression("condition", "Condition", "context.amount > 500"),
  number("priority", "Priority", "0; the lowest is tried first"),
  flag("isDefault", "Taken when no other is"),
  flag("isTimeout", "Taken on a timeout"),
  flag("isError", "Taken on an error"),
  text("errorCode", "Error type", "Any"),
];

export const WORKFLOW_SETTINGS: Setting[] = [
  text("id", "Id"),
  text("name", "Name"),
  { kind: "paragraph", key: "description", label: "Description" },
  { kind: "word", key: "version", label: "Version" },
  group("defaults", "Defaults", RETRY),
];
