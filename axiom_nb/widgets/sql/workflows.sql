-- name: current_definitions
SELECT kind, name, revision, paused, origin, file, defined_at, content
FROM definitions JOIN revisions USING (kind, name, revision);

-- name: count_workflows
SELECT count(*) AS total FROM definitions WHERE kind = 'workflow';

-- name: workflow_summaries
SELECT name AS id, left(coalesce(content->>'name', name), 300) AS title, revision, paused, defined_at,
       left(content->>'description', 300) AS description, left(coalesce(file, origin), 300) AS place,
       if(json_exists(content, 'nodes'), 'graph', 'function') AS style
FROM {current_definitions} WHERE kind = 'workflow';

-- name: workflow_page
WITH triggers AS (
    SELECT workflow AS id FROM schedules
    UNION ALL
    SELECT unnest((content->'start')::VARCHAR[]) FROM {current_definitions} WHERE kind = 'subscription'
)
SELECT w.*, (SELECT count(*) FROM triggers t WHERE t.id = w.id) AS triggers
FROM {workflow_summaries} w ORDER BY lower(title), id LIMIT $size OFFSET $skip;

-- name: workflow_summary
SELECT * FROM {workflow_summaries} WHERE id = $id;

-- name: workflow_revisions
SELECT revision, created_at FROM revisions WHERE kind = 'workflow' AND name = $id
ORDER BY revision DESC LIMIT $size;

-- name: workflow_content
SELECT content FROM revisions WHERE kind = 'workflow' AND name = $id AND revision = $revision;

-- name: workflow_subscriptions
SELECT name, NOT paused AS enabled, (content->'on')::VARCHAR[] AS types, left(content->>'filter', 300) AS filter
FROM {current_definitions}
WHERE kind = 'subscription' AND list_contains((content->'start')::VARCHAR[], $id) ORDER BY name LIMIT $size;

-- name: action_names
SELECT name FROM definitions WHERE kind = 'action' ORDER BY name LIMIT $size;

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
