-- The queries behind the services' read models. Each query gives one JSON value per row. Lists arrive as JSON text.
-- A page holds the `$size` rows that follow the one numbered `$cursor`.

-- name: api_tokens
SELECT to_json(t) FROM axiom.tokens t ORDER BY created_at;

-- name: api_newest_events
SELECT to_json(e) FROM (
    SELECT * REPLACE (json_form(payload) AS payload) FROM axiom.events
    WHERE ($types::JSON IS NULL OR list_contains($types::JSON::VARCHAR[], type))
      AND ($before::BIGINT IS NULL OR n < $before)
    ORDER BY n DESC LIMIT $size
) e ORDER BY n DESC;

-- name: api_revisions
SELECT json_object('n', revision, 'revision', revision, 'created_at', created_at) FROM axiom.revisions
WHERE kind = 'workflow' AND name = $name AND ($cursor::BIGINT IS NULL OR revision < $cursor)
ORDER BY revision DESC LIMIT $size;

-- name: api_revision
SELECT to_json(r) FROM axiom.revisions r WHERE kind = 'workflow' AND name = $name AND revision = $revision;

-- name: api_schedules
SELECT to_json(s) FROM (
    SELECT s.*, json_form(r.content->'inputs') AS inputs, coalesce(r.content->'time_inputs', '{}') AS time_inputs
    FROM schedules s
    JOIN axiom.definitions d ON d.kind = 'schedule' AND d.name = s.name
    JOIN axiom.revisions r ON r.kind = 'schedule' AND r.name = d.name AND r.revision = d.revision
) s ORDER BY name;

-- name: api_run
SELECT to_json(r) FROM (
    SELECT *, ARRAY(SELECT id FROM axiom.run_starts WHERE parent_id = $id ORDER BY n) AS children FROM runs WHERE id = $id
) r;

-- name: api_run_warnings
SELECT json_array(run_id, list(message ORDER BY n)) FROM (
    SELECT run_id, message, min(n) AS n FROM warnings
    WHERE run_id IN (SELECT unnest($ids::JSON::VARCHAR[])) GROUP BY run_id, message
) GROUP BY run_id;

-- name: api_steps
SELECT to_json(s) FROM (
    SELECT *, ARRAY(SELECT message FROM warnings w WHERE w.step_n = s.n ORDER BY w.n) AS warnings
    FROM (FROM steps WHERE run_id = $run AND ($cursor::BIGINT IS NULL OR n > $cursor) ORDER BY n LIMIT $size) s
) s ORDER BY n;

-- name: api_subjects
SELECT to_json(s) FROM (
    FROM subjects WHERE ($ref::VARCHAR IS NULL OR ref = $ref) AND ($cursor::BIGINT IS NULL OR n < $cursor)
    ORDER BY n DESC LIMIT $size
) s ORDER BY n DESC;

-- name: api_subject_ref
SELECT to_json(ref) FROM axiom.subjects WHERE id = $id;

-- name: api_thread
SELECT to_json(c) FROM (
    FROM comments WHERE subject = $ref AND ($cursor::BIGINT IS NULL OR n > $cursor) ORDER BY n LIMIT $size
) c ORDER BY n;

-- name: api_reports
-- Reports are numbered by when their steps ended, which is when they were published.
SELECT to_json(p) FROM (
    SELECT p.*, s.ended_n AS n FROM reports p JOIN axiom.steps s ON s.n = p.step_n
    WHERE subject = $ref AND ($cursor::BIGINT IS NULL OR s.ended_n < $cursor) ORDER BY n DESC LIMIT $size
) p ORDER BY n DESC;

-- name: api_report_file
SELECT file FROM reports WHERE subject = $ref AND (file->>'digest') = $digest LIMIT 1;

-- name: api_events
SELECT to_json(e) FROM (
    FROM events
    WHERE ($id::VARCHAR IS NULL OR id = $id) AND ($source::VARCHAR IS NULL OR source = $source)
      AND ($type::VARCHAR IS NULL OR type = $type) AND ($ref::VARCHAR IS NULL OR ref = $ref)
      AND ($cursor::BIGINT IS NULL OR n < $cursor)
    ORDER BY n DESC LIMIT $size
) e ORDER BY n DESC;

-- name: api_ledger
SELECT to_json(l) FROM (
    FROM ledger
    WHERE event_id = $id AND event_source = $source AND ($cursor::BIGINT IS NULL OR n > $cursor)
    ORDER BY n LIMIT $size
) l ORDER BY n;

-- name: api_tasks
SELECT json_array(t, r.id, r.subject) FROM axiom.tasks t JOIN axiom.run_starts r ON r.n = t.run
WHERE t.id IN (SELECT unnest($ids::JSON::VARCHAR[])) ORDER BY t.n;
