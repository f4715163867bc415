-- What the exports read, a page of runs at a time: those numbered from $first to $last.

-- name: pages_of_runs
SELECT min(run), max(run) FROM (SELECT run, (row_number() OVER (ORDER BY run) - 1) // $size AS page FROM {chosen_runs})
GROUP BY page ORDER BY page;

-- name: paged_runs
-- Not a query of its own.
SELECT run, id, a.workflow, a.subject, trace_id, a.started_at, revision, status, failure_reason, ended_at
FROM {chosen_runs} JOIN axiom.run_starts a ON a.n = run JOIN axiom.run_states b ON b.n = run
WHERE run BETWEEN $first AND $last;

-- name: event_log
-- The names are those of XES. A step that did not complete is another activity, as it leads elsewhere.
SELECT r.id AS "case:concept:name", r.workflow AS "case:workflow", r.subject AS "case:subject", r.status AS "case:status",
       split_part(s.name, '#', 1) || if(s.status = 'completed', '', ' (' || s.status || ')') AS "concept:name",
       make_timestamptz(s.ended_at) AS "time:timestamp", make_timestamptz(s.started_at) AS start_timestamp,
       coalesce(t.assignee, if(s.event IS NULL, NULL, coalesce(s.output, w.output)->>'actor')) AS "org:resource", s.kind
FROM {paged_runs} r JOIN axiom.steps s USING (run)
LEFT JOIN (
    SELECT step, arg_max(assignee, n) AS assignee FROM axiom.tasks WHERE run BETWEEN $first AND $last GROUP BY step
) t ON t.step = s.n
LEFT JOIN axiom.wait_outputs w ON w.n = s.event AND s.status = 'completed'
WHERE s.ended_at IS NOT NULL AND s.status <> 'cancelled' ORDER BY r.run, s.ended_n;

-- name: spans
WITH ended AS MATERIALIZED (FROM {paged_runs} WHERE ended_at IS NOT NULL), parts AS (
    SELECT run, run AS n, workflow AS name, 'run' AS kind, status, started_at, ended_at,
           regexp_extract(failure_reason, '^.*') AS message
    FROM ended
    UNION ALL BY NAME
    SELECT run, n, run AS parent, split_part(name, '#', 1) AS name, kind, status, started_at, ended_at,
           error->>'type' AS error_type, error->>'message' AS message
    FROM axiom.steps SEMI JOIN ended USING (run)
    UNION ALL BY NAME
    SELECT run, n, step_n AS parent, 'attempt' AS name, 'attempt' AS kind, outcome AS status, attempt, worker,
           coalesce(started_at, queued_at) AS started_at, ended_at, error->>'type' AS error_type, error->>'message' AS message
    FROM axiom.attempts SEMI JOIN ended USING (run)
)
SELECT parts.*, id AS run_id, trace_id, workflow, revision, subject FROM parts JOIN ended USING (run) ORDER BY run, n;
