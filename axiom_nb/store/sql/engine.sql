-- What the engine reads. Each query gives one JSON value per row. Lists arrive as JSON text.

-- name: definitions
SELECT json_array(d, r.content) FROM axiom.definitions d JOIN axiom.revisions r USING (kind, name, revision);

-- name: revision
SELECT content FROM axiom.revisions WHERE kind = $kind AND name = $name AND revision = $revision;

-- name: cursors
SELECT to_json(c) FROM axiom.cursors c;

-- name: schedule_states
SELECT to_json(s) FROM axiom.schedule_states s;

-- name: source_states
SELECT to_json(s) FROM axiom.source_states s;

-- name: open_firings
SELECT to_json(f) FROM axiom.firings f WHERE outcome = 'started';

-- name: open_backfills
SELECT to_json(b) FROM axiom.backfills b WHERE ended_at IS NULL ORDER BY n;

-- name: firing
SELECT to_json(f) FROM axiom.firings f WHERE schedule = $schedule AND due_at = $due_at;

-- name: queued
SELECT json_array(n, subject, workflow, event, subscription) FROM axiom.queued WHERE gathered_at IS NULL ORDER BY n;

-- name: gathered
SELECT to_json(q) FROM axiom.queued q WHERE gathered_at IS NOT NULL ORDER BY n;

-- name: run_timeouts
SELECT json_array(n, timeout_at) FROM axiom.run_states WHERE ended_at IS NULL AND timeout_at IS NOT NULL;

-- name: active_runs
SELECT json_array(n, subject, workflow, status = 'waiting')
FROM axiom.run_starts JOIN axiom.run_states USING (n) WHERE ended_at IS NULL;

-- name: open_waits
-- A wait that already has its event is left out. Its timer ends it in a later commit.
SELECT json_array(
    s.n, s.run, r.subject, json_exists(spec, 'match_key') AND contains(spec->>'match', 'context'),
    spec->>'event_type', spec->>'scope', spec->>'event_key', spec->>'key', spec->'match_key'
)
FROM axiom.steps s JOIN axiom.run_starts r ON r.n = s.run
WHERE s.ended_at IS NULL AND s.kind = 'wait' AND s.event IS NULL;

-- name: open_timers
SELECT json_array(due_at, n, run) FROM axiom.steps WHERE ended_at IS NULL AND due_at IS NOT NULL;

-- name: open_attempts
SELECT to_json(a) FROM axiom.attempts a WHERE outcome IS NULL ORDER BY n;

-- name: attempt_times
-- When the newest attempts of an action began, for each value of its concurrency key if it has one.
SELECT json_array(if($by_key, limit_key, NULL), list(began_at ORDER BY began_at DESC)[:$most])
FROM (
    SELECT step_n, limit_key, coalesce(started_at, ended_at) AS began_at FROM axiom.attempts
    WHERE outcome IS DISTINCT FROM 'cached'
)
JOIN axiom.steps ON n = step_n
WHERE began_at > $since AND (spec->>'action') = $action GROUP BY if($by_key, limit_key, NULL);

-- name: runs
WITH wanted AS (SELECT unnest($runs::JSON::BIGINT[]) AS run)
SELECT json_array('run', a, b, context) FROM axiom.run_starts a
JOIN wanted ON wanted.run = a.n JOIN axiom.run_states b ON b.n = wanted.run JOIN axiom.contexts USING (run)
UNION ALL
SELECT json_array('step', s) FROM axiom.steps s SEMI JOIN wanted USING (run) WHERE ended_at IS NULL
UNION ALL
SELECT json_array('consumed', run, event) FROM axiom.steps SEMI JOIN wanted USING (run)
WHERE event IS NOT NULL
UNION ALL
SELECT json_array('task', t) FROM axiom.tasks t SEMI JOIN wanted USING (run) WHERE ended_at IS NULL
UNION ALL
SELECT json_array('note', run, key, value) FROM axiom.memory SEMI JOIN wanted USING (run);

-- name: large_contexts
SELECT json_array(run, strlen(context)) FROM axiom.contexts
WHERE run IN (SELECT unnest($runs::JSON::BIGINT[])) AND strlen(context) > 1024;

-- name: run_number
SELECT to_json(n) FROM axiom.run_starts WHERE id = $id;

-- name: runs_of_ids
SELECT to_json(n) FROM (SELECT id, n FROM axiom.run_starts UNION ALL SELECT id, run FROM axiom.tasks)
WHERE id IN (SELECT unnest($ids::JSON::VARCHAR[]));

-- name: steps_of_run
SELECT to_json(s) FROM (
    SELECT s.* REPLACE (coalesce(s.output, w.output) AS output) FROM axiom.steps s
    LEFT JOIN axiom.wait_outputs w ON w.n = s.event AND s.status = 'completed' WHERE run = $run
) s ORDER BY n;

-- name: history_sizes
-- About how many bytes `histories` gives for each run.
WITH wanted AS (SELECT unnest($runs::JSON::BIGINT[]) AS run)
SELECT json_array(run, sum(bytes)::BIGINT) FROM (
    SELECT run, strlen(a.inputs) + strlen(a.about) + coalesce(strlen(e.payload), 0) AS bytes FROM axiom.run_starts a
    JOIN wanted ON wanted.run = a.n LEFT JOIN axiom.events e ON e.n = a.event
    UNION ALL
    SELECT run, 400 + coalesce(strlen(input), 0) + coalesce(strlen(s.output), w.bytes, 0)
    FROM axiom.steps s SEMI JOIN wanted USING (run)
    LEFT JOIN (SELECT n, strlen(output) AS bytes FROM axiom.wait_outputs) w ON w.n = s.event
) GROUP BY run;

-- name: histories
-- All that a worker needs to replay function runs.
WITH wanted AS (SELECT unnest($runs::JSON::BIGINT[]) AS run)
SELECT json_array('run', a, e) FROM axiom.run_starts a
JOIN wanted ON wanted.run = a.n LEFT JOIN axiom.events e ON e.n = a.event
UNION ALL
SELECT json_array('step', s) FROM axiom.steps s SEMI JOIN wanted USING (run)
UNION ALL
SELECT json_array('output', w) FROM axiom.wait_outputs w
WHERE n IN (SELECT event FROM axiom.steps SEMI JOIN wanted USING (run));

-- name: cache_index
SELECT json_array(list(prefix ORDER BY prefix), list(n ORDER BY prefix))
FROM (SELECT ('0x' || digest[:15])::BIGINT AS prefix, n FROM axiom.cache_entries);

-- name: cache_entry
SELECT to_json(e) FROM axiom.cache_entries e WHERE n = $n;

-- name: cache_entries
-- The bounds let DuckDB skip most of the table.
SELECT to_json(e) FROM axiom.cache_entries e
WHERE n BETWEEN $first AND $last AND n IN (SELECT unnest($numbers::JSON::BIGINT[]));

-- name: cache_clearings
SELECT json_array(action, n) FROM axiom.cache_clearings;

-- name: quarantines
SELECT to_json(q) FROM axiom.quarantines q;

-- name: abandoned_actions
-- Of these attempts, those that had been told to stop.
SELECT json_array(a.n, spec->>'action') FROM axiom.attempts a JOIN axiom.steps s ON s.n = a.step_n
WHERE a.n IN (SELECT unnest($attempts::JSON::BIGINT[])) AND outcome IN ('timed-out', 'cancelled');

-- name: task
SELECT to_json(t) FROM axiom.tasks t WHERE id = $id;

-- name: task_of_item
-- An item that was in flight when its run was deleted outlives its task.
SELECT to_json(task) FROM axiom.outbox WHERE caller_ref = $ref AND task IN (SELECT id FROM axiom.tasks);

-- name: runs_of_items
SELECT to_json(t.run) FROM axiom.outbox i JOIN axiom.tasks t ON t.id = i.task
WHERE caller_ref IN (SELECT unnest($refs::JSON::VARCHAR[]));

-- name: pending_items
SELECT to_json(i) FROM axiom.outbox i WHERE status = 'pending' ORDER BY n;

-- name: work_service
SELECT to_json(s) FROM axiom.work_services s;

-- name: subjects
SELECT to_json(s) FROM axiom.subjects s WHERE ref IN (SELECT unnest($refs::JSON::VARCHAR[]));

-- name: subject
SELECT to_json(s) FROM axiom.subjects s WHERE ref = $ref;

-- name: subjects_in_use
SELECT to_json(id) FROM axiom.subjects WHERE ref IN (
    SELECT subject FROM axiom.run_starts JOIN axiom.run_states USING (n) WHERE ended_at IS NULL OR ended_at > $since
);

-- name: seen_events
SELECT json_array(source, id) FROM (SELECT source, id FROM axiom.events UNION ALL FROM axiom.pruned_events)
WHERE id IN (SELECT unnest($ids::JSON::VARCHAR[]));

-- name: event
SELECT to_json(e) FROM axiom.events e WHERE n = $n;

-- name: events_numbered
SELECT to_json(e) FROM axiom.events e
WHERE n BETWEEN $first AND $last AND n IN (SELECT unnest($numbers::JSON::BIGINT[])) ORDER BY n;

-- name: events_by_id
SELECT to_json(e) FROM axiom.events e WHERE id = $id;

-- name: last_event_before
SELECT to_json(coalesce(max(n), 0)) FROM axiom.events WHERE received_at < $instant;

-- name: events_of_type
SELECT to_json(e) FROM axiom.events e
WHERE type = $type AND n > $after AND n <= $until AND dispatched AND (NOT known OR NOT $unknown_only)
ORDER BY n;

-- name: events_of_refs
SELECT to_json(e) FROM axiom.events e
WHERE type = $type AND n > $after AND n <= $until AND dispatched AND ref IN (SELECT unnest($refs::JSON::VARCHAR[]))
ORDER BY n;

-- name: receipts
SELECT json_array(id, reply) FROM axiom.receipts WHERE id IN (SELECT unnest($ids::JSON::VARCHAR[]));
