import type { NoticeSummary } from "../generated/services/read_models/operations";

export type Occasion = NoticeSummary["on"][number];

/** For each occasion, its short name and the sentence beside its check box. */
export const OCCASIONS: Record<Occasion, [string, string]> = {
  failed: ["failures", "A run, a schedule or a source fails"],
  blocked: ["blocked runs", "A run is blocked until a person helps"],
  missed: ["missed firings", "A schedule misses a firing, because nothing was running"],
  late: ["late schedules", "A schedule has not succeeded by the time that it was expected to"],
  task: ["tasks", "A task waits for somebody"],
};
