-- Removing history. `$cutoff` is an instant; lists arrive as JSON text.

-- name: old_runs
SELECT to_json(n) FROM axiom.run_states WHERE ended_at <= $cutoff ORDER BY n;

-- name: run_ends
SELECT json_array(id, ended_at) FROM axiom.run_starts JOIN axiom.run_states USING (n)
WHERE id IN (SELECT unnest($ids::JSON::VARCHAR[]));

-- name: ended_runs
SELECT to_json(n) FROM {matching_runs} WHERE b.ended_at IS NOT NULL ORDER BY n;

-- name: kept_runs
-- Not a query of its own. A fork looks back as far as the run that it came from.
SELECT id, workflow, revision, event, coalesce((forked_from->>'n')::BIGINT, n) AS began_at
FROM axiom.run_starts JOIN axiom.run_states USING (n) WHERE ended_at IS NULL OR ended_at > $cutoff OR $deleted;

-- name: spare_events
-- Not a query of its own. An ended run that is kept can be retried or forked, so it may look back too.
SELECT n FROM axiom.events
WHERE received_at <= $received_by AND n < (SELECT coalesce(min(began_at), 9223372036854775807) FROM {kept_runs})
  AND n NOT IN (SELECT event FROM {kept_runs} WHERE event IS NOT NULL UNION ALL SELECT event FROM axiom.queued);

-- name: event_batches
SELECT json_array(min(n), max(n), count(*))
FROM (SELECT n, (row_number() OVER (ORDER BY n) - 1) // $size AS batch FROM {spare_events})
GROUP BY batch ORDER BY batch;

-- name: holder_of_events
-- The run for whose sake old events stay, if any do.
SELECT to_json(id) FROM (FROM {kept_runs} ORDER BY began_at LIMIT 1)
WHERE began_at < (SELECT max(n) FROM axiom.events WHERE received_at <= $received_by);

-- name: workflows_in_use
SELECT json_array(name, content, file) FROM axiom.revisions r JOIN axiom.definitions d USING (kind, name)
WHERE kind = 'workflow' AND (
    (removed_n IS NULL AND r.revision = d.revision) OR (name, r.revision) IN (SELECT (workflow, revision) FROM {kept_runs})
);

-- name: longest_lookback
SELECT to_json(coalesce(max((spec->>'lookback_us')::BIGINT), 0)) FROM axiom.steps
WHERE kind = 'wait' AND contains(spec, 'lookback_us');

-- name: old_polls
SELECT to_json(count(*)) FROM axiom.firings WHERE kind = 'source' AND ended_at <= $cutoff;

-- name: notebooks_in_use
SELECT to_json(notebook) FROM (SELECT notebook FROM axiom.attempts UNION SELECT notebook FROM axiom.firings)
WHERE notebook IS NOT NULL;

-- name: outside_paths
SELECT json_array(path->'key', path->'warning')
FROM (SELECT unnest(value::JSON[]) AS path FROM axiom.properties WHERE name = 'outside');
