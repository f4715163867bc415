-- name: actions
SELECT name, revision, paused, coalesce(content->>'mode', 'python') AS mode, defined_at,
       left(content->>'description', 300) AS description,
       left(array_to_string(content->>'$.inputs[*].name', ', '), 300) AS inputs,
       left(array_to_string(content->>'$.outputs[*].name', ', '), 300) AS outputs
FROM definitions JOIN revisions USING (kind, name, revision)
WHERE kind = 'action' AND NOT json_exists(content, 'of_workflow') AND contains(lower(name), lower($search))
      ORDER BY name;

-- name: latest_uses
SELECT s.n, r.id AS run_id, left(r.title, 300) AS title, status, left(error->>'message', 300) AS error,
       make_timestamptz(s.started_at) AS started_at, make_timestamptz(ended_at) AS ended_at
FROM (FROM axiom.steps WHERE kind = 'action' AND (spec->>'action') = $name AND NOT json_exists(spec, 'send_to')
      ORDER BY n DESC LIMIT 5) s
JOIN axiom.run_starts r ON r.n = s.run ORDER BY s.n DESC;

-- name: stored_notebooks
SELECT kind, name, revision, content->>'path' AS path
FROM (FROM definitions WHERE kind = $kind AND name IN (SELECT unnest($names::VARCHAR[])))
JOIN revisions USING (kind, name, revision) WHERE json_type(content, 'notebook') = 'OBJECT';

-- name: quarantined
SELECT kind, name, list_contains(guilty::INTEGER[], revision) AS is_guilty
FROM axiom.quarantines JOIN definitions USING (kind, name) WHERE is_open OR is_guilty ORDER BY name;

-- name: actions_of_notebook
SELECT name FROM definitions JOIN revisions USING (kind, name, revision)
WHERE kind = 'action' AND (content->>'path') = $path ORDER BY name LIMIT $size;
