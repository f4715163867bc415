-- name: event_log
SELECT n FROM axiom.events
WHERE ($search = '' OR id = $search OR contains(lower(type), lower($search))
       OR contains(lower(ref), lower($search)) OR contains(lower(source), lower($search)))
  AND ($outcome = '' OR n IN (SELECT event FROM axiom.ledger WHERE outcome = $outcome))
ORDER BY n DESC;

-- name: events_numbered
-- The bounds let DuckDB pass over all other events unread.
SELECT n, left(type, 300) AS type, left(ref, 300) AS ref, left(source, 300) AS source, received_at,
       coalesce(outcomes, []) AS outcomes
FROM events LEFT JOIN (
    SELECT event AS n, list_sort(list(DISTINCT outcome)) AS outcomes FROM axiom.ledger
    WHERE event BETWEEN $first AND $last GROUP BY event
) USING (n)
WHERE n BETWEEN $first AND $last AND n IN (SELECT unnest($numbers::BIGINT[])) ORDER BY n DESC;

-- name: event
SELECT n, left(id, 300) AS id, left(type, 300) AS type, left(ref, 2000) AS ref, left(source, 300) AS source, time, received_at,
       left(actor, 300) AS actor, left(repository, 300) AS repository,
       if(contains(payload::VARCHAR, '"$axiom"'), payload::VARCHAR, left(payload::VARCHAR, $chars + 1)) AS payload,
       EXISTS (FROM axiom.subjects s WHERE s.ref = e.ref) AS has_subject
FROM events e WHERE n = $event;

-- name: ledger
SELECT l.n, subscription, outcome, left(detail, 2000) AS detail, make_timestamptz(recorded_at) AS recorded_at,
       r.id AS run_id, left(r.title, 300) AS run_title
FROM axiom.ledger l LEFT JOIN axiom.run_starts r ON r.id = l.run_id WHERE l.event = $event ORDER BY l.n;

-- name: subscriptions
SELECT name, paused, ((content->'on')::VARCHAR[])[:20] AS "on", left(content->>'filter', 300) AS filter,
       ((content->'start')::VARCHAR[])[:20] AS start, (content->>'dispatch')::BOOLEAN AS dispatch
FROM definitions JOIN revisions USING (kind, name, revision) WHERE kind = 'subscription' ORDER BY name;

-- name: definition
SELECT name, revision, paused, coalesce(file, origin) AS place, defined_at
FROM definitions WHERE kind = $kind AND name = $name;

-- name: workflow_names
SELECT name FROM definitions WHERE kind = 'workflow' ORDER BY name LIMIT 500;

-- name: firing_warnings
SELECT schedule, due_at, list(left(message, 2000) ORDER BY n)[:10] AS warnings
FROM warnings WHERE schedule IS NOT NULL GROUP BY schedule, due_at;

-- name: sources
SELECT name, type, NOT enabled AS paused,
       CASE WHEN every_seconds IS NULL THEN 'not polled'
            WHEN every_seconds % 3600 = 0 THEN printf('every %g h', every_seconds / 3600)
            WHEN every_seconds % 60 = 0 THEN printf('every %g min', every_seconds / 60)
            ELSE printf('every %g s', every_seconds) END AS timing,
       next_poll_at AS next_at, last_outcome, if(failing, left(last_error, 2000), NULL) AS error
FROM sources LEFT JOIN (
    SELECT schedule AS name, arg_max(outcome, due_at) AS last_outcome FROM axiom.firings GROUP BY schedule
) USING (name) ORDER BY name;

-- name: source_summary
FROM {sources} WHERE name = $name;

-- name: firing_settings
SELECT (SELECT left(value::VARCHAR, 300) FROM cursors WHERE name = $name) AS cursor,
       (SELECT left(json_form(content->'inputs')::VARCHAR, $chars + 1)
        FROM definitions JOIN revisions USING (kind, name, revision)
        WHERE kind IN ('schedule', 'source') AND name = $name) AS inputs;

-- name: firings_after
SELECT count(*) AS later,
       EXISTS (FROM axiom.definitions WHERE kind IN ('schedule', 'source') AND name = $name) AS is_known
FROM axiom.firings WHERE schedule = $name AND due_at > epoch_us($due_at::TIMESTAMPTZ);

-- name: firings
-- A firing that was run again has several attempts, of which the last counts.
SELECT make_timestamptz(due_at) AS due_at, outcome, run_id, left(detail, 2000) AS detail, notebook,
       right(a.log, 2000) AS log, right(a.traceback, $chars) AS traceback, a.attempt,
       make_timestamptz(started_at) AS started_at, make_timestamptz(ended_at) AS ended_at,
       coalesce(w.warnings, []) AS warnings, coalesce(due_at = epoch_us($chosen::TIMESTAMPTZ), false) AS is_chosen
FROM axiom.firings LEFT JOIN (
    SELECT due_at, arg_max_null(log, n) AS log, arg_max_null(error->>'traceback', n) AS traceback,
           max(n) FILTER (outcome IS NULL) AS attempt
    FROM axiom.attempts WHERE schedule = $name GROUP BY due_at
) a USING (due_at) LEFT JOIN (
    SELECT epoch_us(due_at) AS due_at, list(left(message, 2000) ORDER BY n)[:10] AS warnings
    FROM warnings WHERE schedule = $name GROUP BY 1
) w USING (due_at)
WHERE schedule = $name ORDER BY 1 DESC;

-- name: event_parts
SELECT kind || 's' AS part, count(*) AS count FROM definitions WHERE kind IN ('subscription', 'source') GROUP BY kind;

-- name: workflows_ever_defined
SELECT name FROM axiom.definitions WHERE kind = 'workflow' ORDER BY name LIMIT 500;

-- name: activity
-- It differs whenever something that a plot counts has begun or ended.
SELECT 1 AS part, count(*) AS begun, count(ended_at) AS ended, max(ended_at) AS last FROM axiom.run_states
UNION ALL SELECT 2, count(*), count(ended_at), max(ended_at) FROM axiom.tasks
UNION ALL SELECT 3, count(*), count(ended_at), max(ended_at) FROM axiom.firings WHERE kind = 'schedule'
UNION ALL SELECT 4, count(*), NULL, NULL FROM axiom.steps
ORDER BY part;
