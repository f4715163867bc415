-- What handles and workers read. Each query gives one JSON value per row. Lists arrive as JSON text.

-- name: run
SELECT json_array(a, b) FROM axiom.run_starts a JOIN axiom.run_states b USING (n) WHERE id = $id;

-- name: child_runs
SELECT json_array(a, b) FROM axiom.run_starts a JOIN axiom.run_states b USING (n) WHERE parent = $run ORDER BY n;

-- name: run_context
SELECT context FROM axiom.contexts WHERE run = $run;

-- name: run_ids_like
SELECT to_json(id) FROM axiom.run_starts WHERE starts_with(id, $prefix) LIMIT 2;

-- name: recent_run_ids
SELECT to_json(id) FROM axiom.run_starts ORDER BY n DESC LIMIT 200;

-- name: matching_runs
-- Not a query of its own: it stands for `matching_runs` in the ones that follow.
SELECT n, a, b FROM axiom.run_starts a JOIN axiom.run_states b USING (n)
WHERE ($status::JSON IS NULL OR list_contains($status::JSON::VARCHAR[], status))
  AND ($workflow::VARCHAR IS NULL OR workflow = $workflow)
  AND ($subject::VARCHAR IS NULL OR subject = $subject)
  AND ($labels::JSON IS NULL OR list_has_all(labels::VARCHAR[], $labels::JSON::VARCHAR[]));

-- name: count_runs
SELECT to_json(count(*)) FROM {matching_runs};

-- name: page_of_runs
SELECT json_array(a, b) FROM {matching_runs}
WHERE n < $before ORDER BY n DESC LIMIT $size OFFSET $skip;

-- name: steps_with_attempts
SELECT json_array(s, a.log, a.notebook, a.under_way)
FROM (
    SELECT s.* REPLACE (coalesce(s.output, w.output) AS output) FROM axiom.steps s
    LEFT JOIN axiom.wait_outputs w ON w.n = s.event AND s.status = 'completed' WHERE s.run = $run
) s
LEFT JOIN (
    SELECT step_n, arg_max_null(log, n) AS log, arg_max_null(notebook, n) AS notebook,
           max(n) FILTER (outcome IS NULL) AS under_way
    FROM axiom.attempts WHERE run = $run GROUP BY step_n
) a ON a.step_n = s.n
ORDER BY s.n;

-- name: inbox
SELECT json_array(t, r.id, r.subject) FROM axiom.tasks t JOIN axiom.run_starts r ON r.n = t.run
WHERE t.ended_at IS NULL ORDER BY t.n;

-- name: tasks_like
SELECT json_array(t, r.id, r.subject) FROM axiom.tasks t JOIN axiom.run_starts r ON r.n = t.run
WHERE starts_with(t.id, $prefix) LIMIT 2;

-- name: all_subjects
SELECT json_array(id, ref, created_at) FROM axiom.subjects ORDER BY n DESC;

-- name: recent_refs
SELECT to_json(ref) FROM axiom.subjects ORDER BY n DESC LIMIT 1000;

-- name: thread
SELECT to_json(c) FROM axiom.comments c WHERE subject = $ref ORDER BY n;

-- name: previous_run
SELECT json_object(
    'id', id, 'status', status, 'revision', revision, 'version', version, 'context', context,
    'failure_reason', failure_reason, 'started_at', started_at, 'ended_at', ended_at
)
FROM axiom.run_starts JOIN axiom.run_states USING (n) JOIN axiom.contexts ON run = n
WHERE workflow = $workflow AND subject = $subject AND ended_at IS NOT NULL
  AND ($status::VARCHAR IS NULL OR status = $status)
ORDER BY ended_at DESC, n DESC LIMIT 1;

-- name: has_event_of_type
SELECT 'true' FROM axiom.events WHERE type = $type LIMIT 1;

-- name: warnings_of_run
SELECT json_array(step_n, message) FROM axiom.warnings WHERE run = $run GROUP BY step_n, message ORDER BY min(n);

-- name: reports_of_subject
SELECT json_array(p, r.id) FROM axiom.reports p JOIN axiom.run_starts r ON r.n = p.run
WHERE r.subject = $ref ORDER BY p.created_at DESC, p.n DESC;

-- name: event_files
SELECT to_json(f) FROM axiom.event_files f
WHERE reading = $reading AND (path = $path OR relative_path = $relative_path OR first_row = $first_row) ORDER BY n DESC;

-- name: last_event_and_next
-- The id of the last of these events to be stored, and the event of its source that came next in the same commit.
SELECT json_array(a.id, if(b.n IS NULL, NULL, to_json(b)))
FROM (FROM axiom.events WHERE id IN (SELECT unnest($ids::JSON::VARCHAR[])) ORDER BY n DESC LIMIT 1) a
LEFT JOIN axiom.events b ON b.source = a.source AND b.received_at = a.received_at AND b.n > a.n
ORDER BY b.n LIMIT 1;

-- name: event_times
SELECT json_array(id, time)
FROM (SELECT source, id, time FROM axiom.events UNION ALL SELECT source, id, NULL FROM axiom.pruned_events)
WHERE source = $source AND id IN (SELECT unnest($ids::JSON::VARCHAR[]));

-- name: backfills
-- Newest first. Each filter may be NULL.
SELECT to_json(v) FROM (
    SELECT v.*, b.n FROM backfills v JOIN axiom.backfills b USING (id)
    WHERE starts_with(id, coalesce($prefix::VARCHAR, '')) AND (v.ended_at IS NULL OR NOT $only_active)
      AND b.n < coalesce($cursor::BIGINT, b.n + 1)
) v ORDER BY v.n DESC LIMIT $size;

-- name: backfill_ranges
SELECT json_array(cron, timezone, ranges) FROM axiom.backfills WHERE id = $id;

-- name: succeeded_instants
-- A firing that was asked for ahead of its instant does not count.
SELECT to_json(coalesce(list(due_at), [])) FROM axiom.firings
WHERE schedule = $schedule AND due_at BETWEEN $first AND $last AND outcome = 'completed' AND started_at >= due_at;
