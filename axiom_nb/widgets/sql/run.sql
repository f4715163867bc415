-- The queries of one run's view. Each returns a bounded number of rows, and cuts long text short with `left`.
-- A value that has a marker is read whole, since a picture may come after a long list.

-- name: run
SELECT id, left(title, 300) AS title, workflow, revision, left(subject, 2000) AS subject, status,
       [left(label, 300) FOR label IN (labels::VARCHAR[])[:20]] AS labels,
       left(coalesce(failure_reason, blocked_reason), 8000) AS reason, schedule, event,
       make_timestamptz(started_at) AS started_at, make_timestamptz(ended_at) AS ended_at,
       forked_from->>'id' AS forked_from, parent_id,
       (SELECT d.revision FROM definitions d WHERE kind = 'workflow' AND name = workflow) AS newest_revision
FROM axiom.run_starts JOIN axiom.run_states USING (n) WHERE id = $run;

-- name: what_run_has
-- Most runs have none of these, and asking once is cheaper than a query for each.
SELECT 'warnings' AS what FROM axiom.warnings WHERE run = $n
UNION SELECT 'reports' FROM axiom.reports WHERE run = $n
UNION SELECT 'open attempts' FROM axiom.attempts WHERE run = $n AND outcome IS NULL
UNION SELECT 'children' FROM axiom.run_starts WHERE parent = $n
UNION SELECT 'quarantines' FROM axiom.quarantines;

-- name: stored_steps
FROM axiom.steps WHERE run = (SELECT n FROM axiom.run_starts WHERE id = $run);

-- name: related_run
SELECT id, left(title, 300) AS title, status FROM axiom.run_starts JOIN axiom.run_states USING (n) WHERE id = $id;

-- name: child_runs
-- Those that need attention come first.
SELECT id, left(title, 300) AS title, status, count(*) OVER () AS total
FROM axiom.run_starts JOIN axiom.run_states USING (n) WHERE parent = $n
ORDER BY status NOT IN ('failed', 'blocked'), ended_at IS NOT NULL, n LIMIT $size;

-- name: reuse_of_fork
SELECT count(reused_from) AS reused, count(*) AS steps FROM steps
WHERE run_id = $run AND kind NOT IN ('marker', 'group');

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
SELECT coalesce(t.kind, s.kind) AS kind, left(s.name, 300) AS name, left(s.title, 300) AS title, coalesce(t.due_at, s.due_at) AS due_at,
       count(*) OVER () AS total, bool_or(t.id IS NOT NULL) OVER () AS asks,
       left(coalesce(t.title, w.event_type, p.title), 300) AS about
FROM steps s
LEFT JOIN (FROM tasks WHERE run_id = $run AND ended_at IS NULL) t ON t.step_n = s.n
LEFT JOIN (SELECT DISTINCT step, event_type FROM waits WHERE run_id = $run) w ON w.step = s.name
LEFT JOIN axiom.reports p ON p.n = s.n
WHERE s.run_id = $run AND s.status = 'waiting' ORDER BY s.n LIMIT $size;

-- name: map_items
-- A retry opens an item again under its name, and only the newest counts.
SELECT map, name, status, started_at, ended_at, n, ended_n, cached_from, reused_from FROM steps
WHERE run_id = $run AND map IS NOT NULL QUALIFY n = max(n) OVER (PARTITION BY name);

-- name: shown_steps
-- The items of a map are left out, and its marker stands for them all.
WITH maps AS (
    SELECT map AS name, count(*) FILTER (status = 'completed') AS done,
           count(*) FILTER (status IN ('failed', 'timed-out')) AS failed,
           bool_or(ended_n IS NULL) AS is_open, bool_or(status = 'cancelled') AS is_cancelled,
           max(ended_at) AS ended_at, max(ended_n) AS ended_n,
           CASE WHEN count(cached_from) = count(*) THEN 'cached' WHEN count(reused_from) = count(*) THEN 'reused' END AS origin
    FROM {map_items} GROUP BY map
)
SELECT s.name, left(s.title, 300) AS title, s.attempt, s.started_at, s.n,
       if(m.name IS NULL, s.kind, 'map') AS kind,
       CASE WHEN m.is_open THEN 'running' WHEN m.failed > 0 THEN 'failed' WHEN m.is_cancelled THEN 'cancelled'
            ELSE s.status END AS status,
       if(m.is_open, NULL, coalesce(m.ended_at, s.ended_at)) AS ended_at,
       if(m.is_open, NULL, coalesce(m.ended_n, s.ended_n)) AS ended_n,
       CASE WHEN s.reused_from IS NOT NULL THEN 'reused' WHEN s.cached THEN 'cached' ELSE m.origin END AS origin,
       m.done, m.failed, m.items
FROM steps s LEFT JOIN (
    SELECT maps.*, marker.n, (marker.output->>'count')::BIGINT AS items
    FROM maps JOIN {stored_steps} marker ON marker.name = maps.name AND marker.kind = 'marker'
) m ON m.n = s.n
WHERE s.run_id = $run AND s.map IS NULL;

-- name: shown_map
FROM {shown_steps} WHERE n = $step AND kind = 'map';

-- name: items_of_map
-- Those that need attention come first.
SELECT name, name AS title, status,
       CASE WHEN reused_from IS NOT NULL THEN 'reused' WHEN cached_from IS NOT NULL THEN 'cached' END AS origin
FROM {map_items} WHERE map = $name
ORDER BY status NOT IN ('failed', 'timed-out'), ended_n IS NOT NULL, length(name), name LIMIT $size;

-- name: latest_steps
-- Open steps come before the newest ended ones.
FROM (
    SELECT *, count(*) OVER () AS total, row_number() OVER (PARTITION BY name ORDER BY n) AS number,
           count(*) OVER namesakes AS visits,
           count(*) FILTER (status IN ('failed', 'timed-out')) OVER namesakes AS failures
    FROM {shown_steps} WHERE $markers OR kind != 'marker' WINDOW namesakes AS (PARTITION BY name)
    ORDER BY ended_n IS NULL DESC, n DESC LIMIT $size
) ORDER BY n;

-- name: visits
-- A node shows its visit that is open, else the one that failed the run, else its newest.
SELECT name, count(*) AS visits, count(*) FILTER (status IN ('failed', 'timed-out')) AS failures,
       arg_max(status, urgency) AS status, arg_max_null(origin, urgency) AS origin, max(urgency) AS urgency
FROM (
    SELECT name, status, CASE WHEN reused_from IS NOT NULL THEN 'reused' WHEN cached THEN 'cached' END AS origin,
           [(ended_n IS NULL)::INT, (status != 'cancelled' OR NOT run_failed)::INT, coalesce(ended_n, n)] AS urgency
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
       cached_from, reused_from, child_run_id, map,
       (SELECT spec->>'action' FROM axiom.steps s WHERE s.n = steps.n AND NOT json_exists(spec, 'send_to')) AS action,
       if(contains(input::VARCHAR, '"$axiom"'), input::VARCHAR, left(input::VARCHAR, $chars + 1)) AS input,
       if(contains(output::VARCHAR, '"$axiom"'), output::VARCHAR, left(output::VARCHAR, $chars + 1)) AS output,
       (SELECT coalesce((spec->>'key')::BIGINT, n) FROM axiom.steps s WHERE s.n = steps.n AND s.kind = 'action') AS key,
       left((error->>'type') || ': ' || (error->>'message'), $chars + 1) AS error,
       right(error->>'traceback', $chars) AS traceback
FROM steps JOIN (
    SELECT n, row_number() OVER (ORDER BY n) AS number, count(*) OVER () AS visits
    FROM steps WHERE run_id = $run AND name = $name
    QUALIFY number = coalesce($number::BIGINT, number) ORDER BY n DESC LIMIT 1
) USING (n);

-- name: failed_step
-- The last step whose error the run's failure quotes. The run handled the errors of the others.
SELECT name FROM steps, (SELECT failure_reason FROM runs WHERE id = $run)
WHERE run_id = $run AND status IN ('failed', 'timed-out') AND contains(failure_reason, left(error->>'message', 200))
ORDER BY ended_n DESC LIMIT 1;

-- name: blocked_after_error
SELECT name FROM steps WHERE run_id = $run AND status = 'blocked' AND error IS NOT NULL LIMIT 1;

-- name: last_segment
-- Of a notebook workflow: the marker of the notebook that the run has, and the newest attempt to run its cells.
SELECT (input->'$."$segment".notebook')::VARCHAR AS notebook,
       (SELECT max(a.n) FROM axiom.attempts a WHERE a.step_n = s.n) AS attempt
FROM {stored_steps} s
WHERE kind = 'action' AND (spec->>'action') = $action AND NOT json_exists(spec, 'send_to') ORDER BY n DESC LIMIT 1;

-- name: cell_steps
FROM (
    SELECT name, title, status, origin, n FROM {shown_steps} WHERE starts_with(name, 'cell ')
    QUALIFY n = max(n) OVER (PARTITION BY name) ORDER BY n DESC LIMIT $size
) ORDER BY n;

-- name: executed_copies
-- Each step's newest copy. The steps of a notebook workflow share one, which goes under the first of them.
SELECT arg_min(step, first) AS step, notebook
FROM (SELECT step, min(n) AS first, arg_max(notebook, n) AS notebook FROM attempts
      WHERE run_id = $run AND notebook IS NOT NULL GROUP BY step)
GROUP BY notebook ORDER BY min(first) LIMIT 100;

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
-- An item's warning marks its map.
SELECT DISTINCT coalesce(s.map, s.name) AS step FROM warnings w JOIN steps s ON s.n = w.step_n AND s.run_id = $run
WHERE w.run_id = $run AND coalesce(s.map, s.name) IN (SELECT unnest($names::VARCHAR[]));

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
