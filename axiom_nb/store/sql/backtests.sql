-- What backtests read. Each query gives one JSON value per row. Lists arrive as JSON text.

-- name: recordings
WITH visits AS MATERIALIZED (
    SELECT s.n, r.subject, json_array(r.workflow, r.event_id, r.started_at) AS run, s AS step
    FROM axiom.steps s JOIN axiom.run_starts r ON r.n = s.run
    WHERE s.kind IN ('action', 'task') AND regexp_extract(s.name, '^[^#\[]*') = $name
      AND (r.subject IN (SELECT unnest($refs::JSON::VARCHAR[])) OR r.parent IS NOT NULL)
), tries AS (
    SELECT step_n AS n, list(a ORDER BY a.n) AS attempts
    FROM (SELECT * REPLACE (NULL AS log) FROM axiom.attempts) a SEMI JOIN visits v ON v.n = a.step_n
    WHERE coalesce(outcome, '') NOT IN ('crashed', 'interrupted', 'cached') GROUP BY step_n
), asked AS (
    SELECT t.step AS n, list(t ORDER BY t.n) AS tasks FROM axiom.tasks t SEMI JOIN visits v ON v.n = t.step
    GROUP BY t.step
)
SELECT json_array(subject, run, step, attempts, tasks)
FROM visits LEFT JOIN tries USING (n) LEFT JOIN asked USING (n) ORDER BY n;

-- name: runs_by_event
SELECT json_array(subject, event_id, id) FROM axiom.run_starts
WHERE workflow = $workflow AND forked_from IS NULL AND subject IN (SELECT unnest($refs::JSON::VARCHAR[]));

-- name: stray_events
SELECT json_array(source, id) FROM axiom.events WHERE NOT known AND ref IN (SELECT unnest($refs::JSON::VARCHAR[]));

-- name: outcomes
SELECT json_object('status', status, 'step', step, 'runs', count(*))
FROM axiom.run_states LEFT JOIN (
    SELECT run AS n, split_part(arg_max(name, (status = 'blocked', ended_at IS NULL, status = 'failed', n)), '#', 1) AS step
    FROM axiom.steps GROUP BY run
) USING (n)
WHERE n IN (SELECT n FROM axiom.run_starts WHERE parent IS NULL)
GROUP BY status, step ORDER BY count(*) DESC, status, step;
