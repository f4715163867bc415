-- name: current_definitions
SELECT kind, name, revision, paused, origin, file, defined_at, content
FROM definitions JOIN revisions USING (kind, name, revision);

-- name: workflows
WITH triggers AS (
    SELECT workflow AS name FROM schedules
    UNION ALL
    SELECT unnest((content->'start')::VARCHAR[]) FROM {current_definitions} WHERE kind = 'subscription'
)
SELECT name, left(coalesce(content->>'name', name), 300) AS title, revision, paused, defined_at,
       left(content->>'description', 300) AS description, left(coalesce(file, origin), 300) AS place,
       CASE WHEN json_exists(content, 'nodes') THEN 'graph'
            WHEN (content->>'style') = 'notebook' THEN 'notebook' ELSE 'function' END AS style,
       (SELECT count(*) FROM triggers t WHERE t.name = w.name) AS triggers
FROM (FROM {current_definitions}) w WHERE kind = 'workflow' ORDER BY lower(title), name;

-- name: workflow_subscriptions
SELECT name, NOT paused AS enabled, (content->'on')::VARCHAR[] AS types, left(content->>'filter', 300) AS filter,
       CASE WHEN json_exists(content, 'debounce_us') THEN 'when the events pause'
            WHEN json_exists(content, 'batch') THEN 'in batches' END AS gathering
FROM {current_definitions}
WHERE kind = 'subscription' AND list_contains((content->'start')::VARCHAR[], $id) ORDER BY name LIMIT $size;

-- name: recent_event_types
SELECT left(type, 300) AS type FROM (SELECT n, type FROM axiom.events ORDER BY n DESC LIMIT 1000)
WHERE type NOT LIKE 'axiom.%' GROUP BY type ORDER BY count(*) DESC, type LIMIT 50;

-- name: schedules_of
WITH own AS (
    FROM schedules WHERE workflow = $workflow OR notebook = $notebook ORDER BY name LIMIT $size
), latest AS (
    SELECT schedule AS name, max(due_at) AS last_at, arg_max_null(outcome, due_at) AS last_outcome,
           arg_max_null(run_id, due_at) AS last_run, left(arg_max_null(detail, due_at), 300) AS last_detail,
           arg_max_null(warnings, due_at) AS last_warnings
    FROM firings LEFT JOIN {firing_warnings} USING (schedule, due_at) WHERE schedule IN (SELECT name FROM own) GROUP BY schedule
)
SELECT name, cron, timezone, enabled, next_run_at, subject, catch_up, latest.* EXCLUDE (name),
       length(json_form(content->'inputs')) <= $chars AS editable, left(json_form(content->'inputs'), $chars) AS inputs,
       json_type(content, 'notebook') = 'NULL' AS live
FROM own JOIN {current_definitions} USING (name) LEFT JOIN latest USING (name)
WHERE kind = 'schedule' ORDER BY name;
