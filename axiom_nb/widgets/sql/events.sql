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

-- name: last_firings
SELECT schedule AS name, arg_max(outcome, due_at) AS last_outcome, make_timestamptz(max(due_at)) AS last_at
FROM axiom.firings GROUP BY schedule;

-- name: schedules
SELECT name, 'schedule' AS kind, NOT enabled AS paused, cron || ' (' || timezone || ')' AS timing,
       coalesce(workflow, parse_filename(notebook)) AS does, next_run_at AS next_at, last_outcome, last_at,
       NULL AS error
FROM schedules LEFT JOIN {last_firings} USING (name) ORDER BY name;

-- name: sources
SELECT name, 'source' AS kind, NOT enabled AS paused,
       CASE WHEN every_seconds IS NULL THEN 'not polled'
            WHEN every_seconds % 3600 = 0 THEN printf('every %g h', every_seconds / 3600)
            WHEN every_seconds % 60 = 0 THEN printf('every %g min', every_seconds / 60)
            ELSE printf('every %g s', every_seconds) END AS timing,
       type AS does, next_poll_at AS next_at, last_outcome, last_at, if(failing, left(last_error, 2000), NULL) AS error
FROM sources LEFT JOIN {last_firings} USING (name) ORDER BY name;

-- name: schedule_or_source
SELECT s.*, (SELECT left(value::VARCHAR, 300) FROM cursors WHERE name = $name) AS cursor,
       left(json_form(content->'inputs')::VARCHAR, $chars + 1) AS inputs, coalesce(file, origin) AS place
FROM (FROM {schedules} UNION ALL FROM {sources}) s
JOIN definitions USING (kind, name) JOIN revisions USING (kind, name, revision) WHERE name = $name;

-- name: firings
SELECT due_at, outcome, run_id, left(detail, 2000) AS detail, notebook, right(log, 2000) AS log, started_at, ended_at,
       coalesce(warnings, []) AS warnings,
       (SELECT max(n) FROM axiom.attempts a
        WHERE a.schedule = $name AND a.outcome IS NULL AND make_timestamptz(a.due_at) = firings.due_at) AS attempt
FROM firings LEFT JOIN {firing_warnings} USING (schedule, due_at) WHERE schedule = $name ORDER BY due_at DESC;

-- name: event_parts
SELECT kind || 's' AS part, count(*) AS count FROM definitions
WHERE kind IN ('subscription', 'schedule', 'source') GROUP BY kind;
