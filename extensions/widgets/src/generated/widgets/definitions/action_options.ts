// Generated from axiom_nb/widgets/definitions/action_options by extensions/generate_types.py. Do not edit.

export type ActionOptions = {
  retry: Record<string, unknown> | null;
  is_cached: boolean;
  cached_for: string;
  depends_on: string;
  is_cache_shared: boolean;
  concurrency: string;
  concurrency_key: string;
};
