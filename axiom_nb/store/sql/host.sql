-- What the host reads and rewrites outside the journal, while no core is loaded. Each query gives JSON rows.

-- name: property
SELECT value FROM axiom.properties WHERE name = $name;

-- name: set_property
DELETE FROM axiom.properties WHERE name = $name;
INSERT INTO axiom.properties VALUES ($name, $value);

-- name: all_definitions
SELECT to_json(d) FROM axiom.definitions d;

-- name: all_revisions
SELECT json_array(kind, name, revision, content) FROM axiom.revisions ORDER BY kind, name, revision;

-- name: revisions_in_use
SELECT json_array(kind, name, revision) FROM (
    SELECT kind, name, revision FROM axiom.definitions WHERE removed_n IS NULL
    UNION SELECT 'workflow', workflow, revision FROM axiom.run_starts JOIN axiom.run_states USING (n) WHERE ended_at IS NULL
);

-- name: interpreters
SELECT to_json(python) FROM (
    SELECT DISTINCT coalesce(content->>'python', content->>'$.place[0]') AS python FROM axiom.revisions
    WHERE NOT json_exists(content, 'nodes')
) WHERE python IS NOT NULL;

-- name: cron_lines
SELECT json_array(name, content->>'cron') FROM axiom.definitions JOIN axiom.revisions USING (kind, name, revision)
WHERE kind = 'schedule' AND removed_n IS NULL ORDER BY name;

-- name: set_revision
UPDATE axiom.revisions SET content = $content WHERE kind = $kind AND name = $name AND revision = $revision;

-- name: set_definition
UPDATE axiom.definitions SET digest = $digest, origin = $origin, file = $file WHERE kind = $kind AND name = $name;

-- name: keep_approvals
UPDATE axiom.steps SET gating = replace(gating, old, new)
FROM (SELECT pair[1] AS old, pair[2] AS new FROM (SELECT unnest($digests::JSON::VARCHAR[][]) AS pair))
WHERE gating IS NOT NULL AND (gating->>'digest') = old;

-- name: cursor
SELECT value FROM axiom.cursors WHERE name = $name AND value IS NOT NULL;

-- name: set_cursor
UPDATE axiom.cursors SET value = $value, moves = moves + 1 WHERE name = $name;

-- name: event_ids
SELECT to_json(id) FROM (SELECT source, id FROM axiom.events UNION ALL FROM axiom.pruned_events) WHERE source = $source;

-- name: triggers_naming
SELECT to_json(name) FROM axiom.cursors ANTI JOIN (FROM axiom.definitions WHERE kind = 'source') USING (name)
WHERE regexp_matches(value, $pattern) ORDER BY name;

-- name: runs_naming
SELECT to_json(n) FROM axiom.run_states JOIN axiom.run_starts USING (n) WHERE ended_at IS NULL AND (
    regexp_matches(inputs, $pattern)
    OR n IN (SELECT run FROM axiom.contexts WHERE regexp_matches(context, $pattern))
    OR n IN (SELECT run FROM axiom.steps WHERE regexp_matches(concat(input, output), $pattern))
    OR event IN (SELECT n FROM axiom.events WHERE regexp_matches(payload, $pattern))
);

-- name: warn_runs
INSERT INTO axiom.warnings (n, run, message, recorded_at)
SELECT (FROM axiom.watermark), unnest($runs::JSON::BIGINT[]), $message, epoch_us(now());

-- name: fail_run
UPDATE axiom.steps SET due_at = $now WHERE n = (SELECT parent_step FROM axiom.run_states WHERE n = $run);
UPDATE axiom.run_states SET status = 'failed', failure_reason = $reason, blocked_reason = NULL, ended_at = $now
WHERE n = $run AND ended_at IS NULL;
UPDATE axiom.steps SET status = 'cancelled', due_at = NULL, ended_at = $now, ended_n = (FROM axiom.watermark)
WHERE run = $run AND ended_at IS NULL;
UPDATE axiom.attempts SET outcome = 'cancelled', ended_at = $now WHERE run = $run AND outcome IS NULL;
DELETE FROM axiom.outbox WHERE status = 'pending' AND task IN (SELECT id FROM axiom.tasks WHERE run = $run);
UPDATE axiom.tasks SET status = 'cancelled', ended_at = $now WHERE run = $run AND ended_at IS NULL;

-- name: stop_firing
UPDATE axiom.definitions SET paused = true WHERE kind IN ('schedule', 'source') AND name = $name;
UPDATE axiom.schedule_states SET next_run_at = NULL, backlog = '[]', fire_inputs = NULL WHERE name = $name;
UPDATE axiom.backfills SET cancelled = true, next_at = NULL, ended_at = $now WHERE schedule = $name AND ended_at IS NULL;
UPDATE axiom.source_states SET next_poll_at = NULL, failing = true, last_error = $reason, last_error_at = $now
WHERE name = $name;
UPDATE axiom.attempts SET outcome = 'cancelled', ended_at = $now WHERE schedule = $name AND outcome IS NULL;
UPDATE axiom.firings SET outcome = 'failed', detail = $reason, ended_at = $now WHERE schedule = $name AND outcome = 'started';

-- name: doubtful_runs
SELECT to_json(n) FROM axiom.run_states JOIN axiom.run_starts USING (n) WHERE ended_at IS NULL AND (
    $all OR event NOT IN (SELECT n FROM axiom.events)
    OR workflow NOT IN (SELECT name FROM axiom.definitions WHERE kind = 'workflow')
);

-- name: drop_orphans
-- After a salvage: the rows that make no sense without others that were lost.
DELETE FROM axiom.run_starts WHERE n NOT IN (SELECT n FROM axiom.run_states);
DELETE FROM axiom.run_states WHERE n NOT IN (SELECT n FROM axiom.run_starts);
INSERT INTO axiom.contexts SELECT n, '{}' FROM axiom.run_starts WHERE n NOT IN (SELECT run FROM axiom.contexts);
INSERT INTO axiom.subjects (n, id, ref, title, created_at, updated_at, metadata)
SELECT min(n), min(about->>'$.subject.id'), subject, subject, min(started_at), max(started_at), '{}' FROM axiom.run_starts
WHERE subject NOT IN (SELECT ref FROM axiom.subjects) GROUP BY subject;
DELETE FROM axiom.steps WHERE run NOT IN (SELECT n FROM axiom.run_starts);
DELETE FROM axiom.tasks WHERE step NOT IN (SELECT n FROM axiom.steps);
DELETE FROM axiom.attempts WHERE step_n IS NOT NULL AND step_n NOT IN (SELECT n FROM axiom.steps);
DELETE FROM axiom.outbox WHERE task NOT IN (SELECT id FROM axiom.tasks);
DELETE FROM axiom.definitions WHERE (kind, name, revision) NOT IN (SELECT (kind, name, revision) FROM axiom.revisions)
    OR (kind = 'schedule' AND name NOT IN (SELECT name FROM axiom.schedule_states))
    OR (kind = 'source' AND name NOT IN (SELECT name FROM axiom.source_states));
DELETE FROM axiom.schedule_states WHERE name NOT IN (SELECT name FROM axiom.definitions WHERE kind = 'schedule');
DELETE FROM axiom.source_states WHERE name NOT IN (SELECT name FROM axiom.definitions WHERE kind = 'source');
DELETE FROM axiom.firings WHERE outcome = 'started' AND schedule NOT IN (SELECT name FROM axiom.definitions);
DELETE FROM axiom.queued WHERE event NOT IN (SELECT n FROM axiom.events)
    OR workflow NOT IN (SELECT name FROM axiom.definitions WHERE kind = 'workflow')
    OR subscription NOT IN (SELECT name FROM axiom.definitions WHERE kind = 'subscription');

-- name: quarantined
SELECT to_json(name) FROM axiom.quarantines JOIN axiom.definitions USING (kind, name)
WHERE removed_n IS NULL AND list_contains(guilty::INTEGER[], revision) ORDER BY name;
