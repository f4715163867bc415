-- One run. Rows are bounded by a page or a graph's size, and what is read often is cut by `left`.
-- A value that has a marker is read whole, since a picture may come after a long list.

-- name: run
SELECT id, left(title, 300) AS title, workflow, revision, left(subject, 2000) AS subject, status,
       [left(label, 300) FOR label IN (labels::VARCHAR[])[:20]] AS labels,
       left(coalesce(failure_reason, blocked_reason), 8000) AS reason, schedule, event,
       make_timestamptz(started_at) AS started_at, make_timestamptz(ended_at) AS ended_at,
       forked_from->>'id' AS forked_from,
       (SELECT d.revision FROM definitions d WHERE kind = 'workflow' AND name = workflow) AS newest_revision
FROM axiom.run_starts JOIN axiom.run_states USING (n) WHERE id = $run;

-- name: what_run_has
-- Most runs have none of these, and asking once is cheaper than a query for each.
SELECT 'warnings' AS what FROM axiom.warnings WHERE run = $n
UNION SELECT 'reports' FROM axiom.reports WHERE run = $n
UNION SELECT 'open attempts' FROM axiom.attempts WHERE run = $n AND outcome IS NULL
UNION SELECT 'quarantines' FROM axiom.quarantines;

-- name: stored_steps
FROM axiom.steps WHERE run = (SELECT n FROM axiom.run_starts WHERE id = $run);

-- name: run_inputs
SELECT if(contains(inputs::VARCHAR, '"$axiom"'), inputs::VARCHAR, left(inputs::VARCHAR, $chars + 1)) AS value
FROM runs WHERE id = $run;

-- name: run_context
SELECT if(contains(context::VARCHAR, '"$axiom"'), context::VARCHAR, left(context::VARCHAR, $chars + 1)) AS value
FROM runs WHERE id = $run;

-- name: revision
SELECT content FROM revisions
WHERE kind = 'workflow' AND revision = $revision AND name = (SELECT workflow FROM runs WHERE id = $run);

-- name: waiting_steps
SELECT coalesce(t.kind, s.kind) AS kind, left(s.title, 300) AS title, coalesce(t.due_at, s.due_at) AS due_at,
       count(*) OVER () AS total, bool_or(t.id IS NOT NULL) OVER () AS asks,
       left(coalesce(t.title, w.event_type, p.title), 300) AS about
FROM steps s
LEFT JOIN (FROM tasks WHERE run_id = $run AND ended_at IS NULL) t ON t.step_n = s.n
LEFT JOIN (SELECT DISTINCT step, event_type FROM waits WHERE run_id = $run) w ON w.step = s.name
LEFT JOIN axiom.reports p ON p.n = s.n
WHERE s.run_id = $run AND s.status = 'waiting' ORDER BY s.n LIMIT $size;

-- name: latest_steps
-- Open steps come before the newest ended ones.
FROM (
    SELECT name, left(title, 300) AS title, kind, status, attempt, started_at, ended_at, n, ended_n,
           count(*) OVER () AS total, row_number() OVER (PARTITION BY name ORDER BY n) AS number,
           count(*) OVER namesakes AS visits,
           count(*) FILTER (status IN ('failed', 'timed-out')) OVER namesakes AS failures
    FROM steps WHERE run_id = $run AND ($markers OR kind != 'marker') WINDOW namesakes AS (PARTITION BY name)
    ORDER BY ended_n IS NULL DESC, n DESC LIMIT $size
) ORDER BY n;

-- name: visits
-- A node shows its visit that is open, else the one that failed the run, else its newest.
SELECT name, count(*) AS visits, count(*) FILTER (status IN ('failed', 'timed-out')) AS failures,
       arg_max(status, urgency) AS status, max(urgency) AS urgency
FROM (
    SELECT name, status, [(ended_n IS NULL)::INT, (status != 'cancelled' OR NOT run_failed)::INT, coalesce(ended_n, n)] AS urgency
    FROM steps, (SELECT status = 'failed' AS run_failed FROM runs WHERE id = $run) WHERE run_id = $run
) GROUP BY name;

-- name: edges_taken
-- Steps do not record edges. One was taken if its target is the first to open after its source ended,
-- or its source is the last to end before its target opened.
WITH exits AS (
    SELECT unnest(from_json($edges, '[{"id": "VARCHAR", "step": "VARCHAR", "statuses": ["VARCHAR"],
                                       "target": "VARCHAR", "certain": "BOOLEAN"}]'), recursive := true)
), visits AS MATERIALIZED (
    SELECT name, status, n, ended_n FROM steps WHERE run_id = $run
), chances AS MATERIALIZED (
    SELECT e.id, e.target, e.certain, v.ended_n
    FROM exits e JOIN visits v ON v.name = e.step AND list_contains(e.statuses, v.status)
), moves AS (
    SELECT c.id, c.certain, c.ended_n, next.n
    FROM chances c ASOF LEFT JOIN visits next ON next.name = c.target AND next.n > c.ended_n
)
SELECT DISTINCT id FROM moves
QUALIFY certain OR n = min(n) OVER (PARTITION BY ended_n)
     OR (n IS NOT NULL AND ended_n = max(ended_n) OVER (PARTITION BY n));

-- name: region_progress
-- Of a region's open visits, else its last. Elements that its guard skips count once it has completed.
WITH ends AS (
    SELECT unnest(from_json($ends, '[{"region": "VARCHAR", "step": "VARCHAR"}]'), recursive := true)
), groups AS (
    SELECT name AS region, n, status, (input->>'elements')::BIGINT AS elements FROM steps
    WHERE run_id = $run AND kind = 'group'
    WINDOW regions AS (PARTITION BY name)
    QUALIFY n >= coalesce(min(n) FILTER (ended_n IS NULL) OVER regions, max(n) OVER regions)
), totals AS (
    SELECT region, min(n) AS since, sum(elements)::BIGINT AS total, bool_and(status = 'completed') AS over
    FROM groups GROUP BY region
)
SELECT region, total, if("over", total, least(count(s.n), total)) AS done
FROM totals JOIN ends USING (region)
LEFT JOIN (FROM steps WHERE run_id = $run) s ON s.name = ends.step AND s.n > since
GROUP BY region, total, "over";

-- name: branches
SELECT split, edge, node, status, count(*) AS count FROM branches
WHERE run_id = $run GROUP BY split, edge, node, status
ORDER BY status IN ('running', 'waiting', 'blocked', 'failed') DESC, edge, node, status LIMIT 60;

-- name: visit
SELECT number, visits, n, left(title, 300) AS title, kind, status, started_at, ended_at,
       (SELECT spec->>'action' FROM axiom.steps s WHERE s.n = steps.n AND NOT json_exists(spec, 'send_to')) AS action,
       if(contains(input::VARCHAR, '"$axiom"'), input::VARCHAR, left(input::VARCHAR, $chars + 1)) AS input,
       if(contains(output::VARCHAR, '"$axiom"'), output::VARCHAR, left(output::VARCHAR, $chars + 1)) AS output,
       left((error->>'type') || ': ' || (error->>'message') || coalesce(E'\n\n' || (error->>'traceback'), ''), $chars + 1) AS error
FROM steps JOIN (
    SELECT n, row_number() OVER (ORDER BY n) AS number, count(*) OVER () AS visits
    FROM steps WHERE run_id = $run AND name = $name
    QUALIFY number = coalesce($number::BIGINT, number) ORDER BY n DESC LIMIT 1
) USING (n);

-- name: attempts
SELECT n, attempt, worker, outcome, started_at, ended_at, notebook,
       left((error->>'type') || ': ' || (error->>'message'), 300) AS error,
       if(length(log) > 8000, left(log, 2000) || E'\n…\n' || right(log, 6000), log) AS log
FROM (FROM attempts WHERE step_n = $step ORDER BY n DESC LIMIT 10) ORDER BY n;

-- name: run_warnings
-- Steps that gave the same warning, as in a loop, share a row, which leads to the first of them.
SELECT left(message, 2000) AS message, arg_min_null(step, w.n) AS step, left(arg_min_null(title, w.n), 300) AS title,
       arg_min_null(number, w.n) AS visit, count(step) AS steps, count(*) OVER () AS total
FROM warnings w LEFT JOIN (
    SELECT n AS step_n, title, row_number() OVER (PARTITION BY name ORDER BY n) AS number
    FROM steps WHERE run_id = $run AND name IN (SELECT step FROM warnings WHERE run_id = $run)
) USING (step_n)
WHERE run_id = $run GROUP BY message ORDER BY min(w.n) LIMIT $size;

-- name: warned_steps
SELECT DISTINCT step FROM warnings WHERE run_id = $run AND step IN (SELECT unnest($names::VARCHAR[]));

-- name: step_warnings
SELECT left(message, 2000) AS message FROM warnings WHERE step_n = $step ORDER BY n LIMIT $size;

-- name: reports_of_run
SELECT step_n, left(title, 300) AS title, file FROM reports WHERE run_id = $run ORDER BY step_n DESC LIMIT $size;

-- name: sending_steps
-- The steps that send a report, with the step that made it. No node of a graph stands for them.
SELECT s.name, any_value(maker.name) AS maker, any_value((s.spec->>'send_to')::INTEGER) AS address
FROM {stored_steps} s JOIN {stored_steps} maker ON maker.n = (s.spec->>'report_of')::BIGINT
WHERE contains(s.name, '/send') GROUP BY s.name ORDER BY min(s.n);

-- name: actions_of_run
SELECT DISTINCT spec->>'action' AS name FROM {stored_steps} WHERE kind = 'action' LIMIT 500;

-- name: step_titles
SELECT n, name, left(title, 300) AS title FROM axiom.steps WHERE n IN (SELECT unnest($steps::BIGINT[]));

-- name: attempt
SELECT n, outcome, notebook FROM attempts WHERE n = $attempt;

-- name: open_attempts
-- `cells` is how many its notebook has, if that is stored.
SELECT a.n, s.name, s.visit, left(s.title, 300) AS title,
       (SELECT json_array_length(content, '$.notebook.cells') FROM revisions r
        WHERE r.kind = 'action' AND r.name = (s.spec->>'action') AND r.revision = a.revision) AS cells
FROM (FROM attempts WHERE run_id = $run AND outcome IS NULL ORDER BY n LIMIT $size) a
JOIN (SELECT *, row_number() OVER (PARTITION BY name ORDER BY n) AS visit
      FROM (SELECT n, name, title, spec FROM {stored_steps})) s ON s.n = a.step_n ORDER BY a.n;
