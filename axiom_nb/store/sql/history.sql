-- What the plots read. These join by number, which is far quicker than the views' ids.
-- $since, $until and $now are microseconds.

-- name: chosen_runs
-- Not a query of its own: it stands for `chosen_runs` in the ones that follow.
SELECT n AS run, workflow, subject, started_at AS run_started_at FROM axiom.run_starts
WHERE ($workflow::VARCHAR IS NULL OR workflow = $workflow) AND started_at >= $since AND started_at < $until;

-- name: workflows
SELECT workflow FROM {chosen_runs} GROUP BY workflow ORDER BY count(*) DESC, workflow;

-- name: runs_over_time
WITH width AS (
    SELECT coalesce(min(seconds), 31449600) * 1000000::BIGINT AS us
    FROM unnest([1, 10, 60, 600, 3600, 21600, 86400, 604800, 2419200]) AS widths (seconds)
    WHERE seconds * 100e6 > (SELECT max(run_started_at) - min(run_started_at) FROM {chosen_runs})
), counts AS (
    SELECT run_started_at - (run_started_at % us + us) % us AS since, us, status, count(*) AS runs
    FROM {chosen_runs} JOIN axiom.run_states ON n = run, width GROUP BY ALL
)
SELECT make_timestamptz(since) AS since, make_timestamptz(since + us) AS until, status, runs
FROM counts ORDER BY ALL;

-- name: run_durations
SELECT workflow, runs, q[1] AS p5, q[2] AS p25, q[3] AS median, q[4] AS p75, q[5] AS p95, longest
FROM (
    SELECT workflow, count(*) AS runs, quantile_cont(seconds, [0.05, 0.25, 0.5, 0.75, 0.95]) AS q,
           max(seconds) AS longest
    FROM (SELECT workflow, (ended_at - run_started_at) / 1e6 AS seconds
          FROM {chosen_runs} JOIN axiom.run_states ON n = run WHERE ended_at IS NOT NULL)
    GROUP BY workflow
)
ORDER BY runs DESC, workflow;

-- name: step_durations
-- A function numbers the repeats of a step, as in `score#2`.
SELECT workflow, step, visits, q[1] AS p5, q[2] AS p25, q[3] AS median, q[4] AS p75, q[5] AS p95, longest
FROM (
    SELECT workflow, step, count(*) AS visits, quantile_cont(seconds, [0.05, 0.25, 0.5, 0.75, 0.95]) AS q,
           max(seconds) AS longest
    FROM (SELECT workflow, split_part(name, '#', 1) AS step, (ended_at - started_at) / 1e6 AS seconds
          FROM axiom.steps JOIN {chosen_runs} USING (run)
          WHERE ended_at IS NOT NULL AND kind NOT IN ('marker', 'publish') AND status <> 'cancelled')
    GROUP BY workflow, step
)
ORDER BY median DESC, workflow, step;

-- name: time_spent
-- An action's step is queued whenever it is neither at a gate nor in an attempt. The time of a notebook's
-- attempt outside its cells counts as starting a kernel.
WITH whole AS (
    SELECT workflow, name AS step, kind, count(*) AS visits, sum((coalesce(ended_at, $now) - started_at) / 1e6) AS seconds
    FROM axiom.steps JOIN {chosen_runs} USING (run) WHERE kind IN ('action', 'wait', 'task', 'timer') GROUP BY ALL
), gated AS (
    SELECT workflow, name AS step, sum((coalesce(t.ended_at, $now) - t.created_at) / 1e6) AS seconds
    FROM axiom.tasks t JOIN {chosen_runs} USING (run) JOIN axiom.steps s ON s.n = t.step WHERE gate IS NOT NULL GROUP BY ALL
), worked AS (
    SELECT workflow, step, notebook IS NOT NULL AS in_notebook,
           coalesce(sum((coalesce(ended_at, $now) - coalesce(started_at, if(ended_at IS NULL, queued_at, NULL))) / 1e6), 0) AS seconds
    FROM axiom.attempts JOIN {chosen_runs} USING (run) GROUP BY ALL
), cells AS (
    SELECT workflow, step, timing[1]::INTEGER AS cell, sum(timing[2]) AS seconds
    FROM (SELECT run, step, unnest(cells::DOUBLE[][]) AS timing FROM axiom.attempts WHERE cells IS NOT NULL)
    JOIN {chosen_runs} USING (run) GROUP BY ALL
), parts AS (
    SELECT workflow, step, NULL::INTEGER AS cell, seconds,
           CASE kind WHEN 'action' THEN 'queued' WHEN 'wait' THEN 'waiting for an event'
                     WHEN 'task' THEN 'waiting for a person' WHEN 'timer' THEN 'sleeping' END AS phase
    FROM whole
    UNION ALL SELECT workflow, step, NULL, -seconds, 'queued' FROM gated
    UNION ALL SELECT workflow, step, NULL, seconds, 'waiting for a person' FROM gated
    UNION ALL SELECT workflow, step, NULL, -seconds, 'queued' FROM worked
    UNION ALL SELECT workflow, step, NULL, seconds, if(in_notebook, 'starting a kernel', 'running') FROM worked
    UNION ALL SELECT workflow, step, NULL, -seconds, 'starting a kernel' FROM cells
    UNION ALL SELECT workflow, step, cell, seconds, 'running' FROM cells
), totals AS (
    SELECT workflow, split_part(step, '#', 1) AS step, phase, cell, greatest(sum(seconds), 0) AS seconds
    FROM parts GROUP BY ALL
)
SELECT workflow, step, phase, cell, visits, seconds, seconds / visits AS seconds_per_visit
FROM totals
JOIN (SELECT workflow, split_part(step, '#', 1) AS step, sum(visits)::BIGINT AS visits FROM whole GROUP BY ALL)
USING (workflow, step)
ORDER BY sum(seconds) OVER (PARTITION BY workflow, step) DESC, workflow, step, phase, cell;

-- name: chosen_firings
-- Not a query of its own.
FROM axiom.firings
WHERE due_at >= $since AND due_at < $until AND ($workflow::VARCHAR IS NULL OR schedule IN (
    SELECT name FROM axiom.revisions WHERE kind = 'schedule' AND (content->>'workflow') = $workflow
));

-- name: each_failure
-- Not a query of its own: failed steps, failed runs that have no failed step, and failed firings that have no run.
WITH failed_steps AS MATERIALIZED (
    SELECT run, name, error, ended_at FROM axiom.steps WHERE status IN ('failed', 'timed-out')
), of_runs AS (
    SELECT run, split_part(name, '#', 1) AS step, error->>'type' AS type, error->>'message' AS message,
           error->>'traceback' AS traceback, ended_at
    FROM failed_steps
    UNION ALL
    SELECT n, NULL, 'RunFailed', regexp_extract(trim(failure_reason, chr(10)), '.*$'), failure_reason, ended_at
    FROM axiom.run_states WHERE status = 'failed' AND n NOT IN (SELECT run FROM failed_steps)
), last_errors AS (
    SELECT schedule, due_at, arg_max_null(error, n) AS error FROM axiom.attempts WHERE schedule IS NOT NULL GROUP BY ALL
)
SELECT workflow, NULL AS schedule, run, step, type, message, traceback, ended_at FROM of_runs JOIN {chosen_runs} USING (run)
UNION ALL
SELECT NULL, schedule, NULL, NULL, coalesce(error->>'type', 'FiringFailed'), coalesce(error->>'message', detail),
       error->>'traceback', ended_at
FROM {chosen_firings} LEFT JOIN last_errors USING (schedule, due_at) WHERE outcome = 'failed' AND run_id IS NULL;

-- name: failures
-- A cause is a step, a type of error, and the last line of the user's own code in the traceback.
-- A failure with neither a step nor a line has only its message, less the numbers and quoted names in that.
WITH framed AS (
    SELECT *, regexp_replace(left(message, 200), '\b[0-9a-f-]*[0-9][0-9a-f.-]*\b', '#', 'g') AS wording,
           list_filter(regexp_extract_all(traceback, '(?m)^ *(Cell In ?\[\w+\], line \d+|File ".*", line \d+, in .*)'),
                       lambda frame: NOT regexp_matches(frame, '/(site-packages|lib/python[0-9.]+)/|"<frozen '))[-1] AS frame
    FROM {each_failure}
), lined AS (
    SELECT *, regexp_replace(regexp_replace(frame, '^ *Cell In ?\[(\w+)\]', 'cell \1'),
                             '^ *File ".*", (line \d+), in ', '\1 of ') AS line
    FROM framed
), causes AS (
    SELECT workflow, schedule, step, type, line, arg_max(wording, ended_at) AS cause, count(*) AS failures,
           max(ended_at) AS last_at, arg_max(run, ended_at) AS n, arg_max(message, ended_at) AS last_message
    FROM lined
    GROUP BY workflow, schedule, step, type, line,
             if(step IS NULL AND line IS NULL, regexp_replace(wording, '''[^'']*''|"[^"]*"', '', 'g'), NULL),
             if(type = 'RunFailed', regexp_extract(message, '^(\w+):'), NULL)
)
SELECT type, cause, causes.workflow, step, failures, make_timestamptz(last_at) AS last_at, last_message,
       id AS last_run_id, line, causes.schedule
FROM causes LEFT JOIN axiom.run_starts USING (n) ORDER BY failures DESC, type, cause;

-- name: newest_contexts
-- Not a query of its own. The bound on `run` lets the scan skip older contexts.
WITH newest AS MATERIALIZED (FROM {chosen_runs} ORDER BY run DESC LIMIT $last)
SELECT run, json_form(context) AS context FROM axiom.contexts SEMI JOIN newest USING (run)
WHERE run >= (SELECT min(run) FROM newest);

-- name: output_names
SELECT key AS name FROM {newest_contexts}, json_each(context)
WHERE type IN ('BIGINT', 'UBIGINT', 'DOUBLE') GROUP BY key ORDER BY count(*) DESC, key LIMIT 200;

-- name: outputs
-- $key and $nested are JSON pointers: to a key with the whole name, and to where its dots lead.
WITH found AS (SELECT run AS n, coalesce(context->$key, context->$nested) AS value FROM {newest_contexts})
SELECT id AS run_id, title, make_timestamptz(started_at) AS started_at, status, revision, try_cast(value AS DOUBLE) AS value
FROM found JOIN axiom.run_starts USING (n) JOIN axiom.run_states USING (n)
WHERE json_type(value) IN ('BIGINT', 'UBIGINT', 'DOUBLE') ORDER BY n;

-- name: inbox_age
WITH ages (age, since, until) AS (VALUES
    ('under 1 hour', '-inf'::DOUBLE, 3600), ('1 to 4 hours', 3600, 14400), ('4 to 24 hours', 14400, 86400),
    ('1 to 3 days', 86400, 259200), ('3 to 7 days', 259200, 604800), ('7 to 30 days', 604800, 2592000),
    ('over 30 days', 2592000, 'inf'::DOUBLE)
)
SELECT age, workflow, count(*) AS tasks, max(seconds) AS oldest
FROM (SELECT workflow, ($now - created_at) / 1e6 AS seconds
      FROM axiom.tasks JOIN {chosen_runs} USING (run) WHERE ended_at IS NULL)
JOIN ages ON seconds >= since AND seconds < until
GROUP BY age, since, workflow ORDER BY since, workflow;

-- name: time_to_answer
SELECT workflow, step, answers, q[1] AS p5, q[2] AS p25, q[3] AS median, q[4] AS p75, q[5] AS p95, longest
FROM (
    SELECT workflow, step, count(*) AS answers, quantile_cont(seconds, [0.05, 0.25, 0.5, 0.75, 0.95]) AS q,
           max(seconds) AS longest
    FROM (SELECT workflow, split_part(s.name, '#', 1) AS step, (t.ended_at - t.created_at) / 1e6 AS seconds
          FROM axiom.tasks t JOIN {chosen_runs} USING (run) JOIN axiom.steps s ON s.n = t.step
          WHERE t.status IN ('completed', 'rejected'))
    GROUP BY workflow, step
)
ORDER BY median DESC, workflow, step;

-- name: schedules
SELECT schedule, outcome, count(*) AS firings,
       count(*) / sum(count(*)) OVER (PARTITION BY schedule) AS share,
       median((started_at - due_at) / 1e6) AS median_delay, make_timestamptz(max(due_at)) AS last_due_at
FROM {chosen_firings} GROUP BY schedule, outcome ORDER BY schedule, outcome;

-- name: costs
-- The costliest subjects by name. Whatever the others cost is in rows with no subject.
WITH used AS NOT MATERIALIZED (FROM axiom.usage JOIN {chosen_runs} USING (run)), costliest AS (
    SELECT subject FROM used GROUP BY subject
    ORDER BY sum(cost_usd) DESC NULLS LAST, sum(output_tokens) DESC, subject LIMIT 1000
)
SELECT costliest.subject, model, sum(cost_usd) AS cost_usd, sum(input_tokens)::BIGINT AS input_tokens,
       sum(output_tokens)::BIGINT AS output_tokens, sum(requests)::BIGINT AS requests
FROM used LEFT JOIN costliest ON costliest.subject = used.subject GROUP BY costliest.subject, model
ORDER BY costliest.subject IS NULL, sum(sum(cost_usd)) OVER (PARTITION BY costliest.subject) DESC NULLS LAST, 1, model;

-- name: compared_runs
-- Not a query of its own.
SELECT run, run_started_at, status, ended_at, revision FROM {chosen_runs} JOIN axiom.run_states ON n = run
WHERE ($revision::INTEGER IS NULL OR revision = $revision) AND ($version::VARCHAR IS NULL OR version = $version);

-- name: revisions_run
SELECT revision, list(DISTINCT version) AS versions FROM {chosen_runs} JOIN axiom.run_states ON n = run
GROUP BY revision ORDER BY revision;

-- name: profile
-- One side of a comparison.
WITH total AS (SELECT count(*) AS runs FROM {compared_runs}), by_name AS (
    SELECT name, count(*) AS count, sum((ended_at - started_at) / 1e6) AS seconds, count(ended_at) AS ended, min(n - run) AS place
    FROM axiom.steps SEMI JOIN {compared_runs} USING (run) GROUP BY name
), parts AS (
    SELECT 'status' AS what, status AS name, count(*) AS count, avg((ended_at - run_started_at) / 1e6) AS mean_seconds, 0 AS place
    FROM {compared_runs} GROUP BY status
    UNION ALL
    SELECT 'step', split_part(name, '#', 1), sum(count)::BIGINT, sum(seconds) / nullif(sum(ended), 0), min(place) FROM by_name GROUP BY 2
)
SELECT what, name, count, count / runs AS per_run, mean_seconds FROM parts, total ORDER BY what, place, name;

-- name: walked
-- Not a query of its own: the steps of the newest runs. The bound on `n` lets the scan skip older ones.
WITH newest AS MATERIALIZED (SELECT run FROM {compared_runs} ORDER BY run DESC LIMIT $last)
SELECT run, n, name, kind, status, ended_n, (ended_at - started_at) / 1e6 AS seconds
FROM axiom.steps SEMI JOIN newest USING (run) WHERE n >= (SELECT min(run) FROM newest);

-- name: visits
SELECT if($numbered, split_part(name, '#', 1), name) AS step, count(*) AS visits, count(DISTINCT run) AS runs,
       count(*) FILTER (ended_n IS NULL) AS open, count(*) FILTER (status = 'failed') AS failed
FROM {walked} GROUP BY 1 ORDER BY min(n - run), step;

-- name: graph_edges
-- Steps do not record edges. Where a node takes one edge, it is that whose target is the first to open
-- after the node ended. Where it takes several, they are those whose targets open before it next ends.
WITH exits AS (
    SELECT unnest(from_json($exits, '[{"edge": "VARCHAR", "step": "VARCHAR", "statuses": ["VARCHAR"],
                                       "target": "VARCHAR", "mode": "VARCHAR"}]'), recursive := true)
), visits AS MATERIALIZED (FROM {walked}), chances AS MATERIALIZED (
    SELECT e.edge, e.target, e.mode, v.run, v.ended_n, v.seconds
    FROM exits e JOIN visits v ON v.name = e.step AND list_contains(e.statuses, v.status)
), moves AS (
    SELECT c.*, next.n
    FROM chances c ASOF LEFT JOIN visits next ON next.run = c.run AND next.name = c.target AND next.n > c.ended_n
), taken AS (
    SELECT edge, seconds FROM moves WHERE mode = 'all'
    UNION ALL
    SELECT arg_min(edge, n), any_value(seconds) FROM moves WHERE mode = 'one' AND n IS NOT NULL GROUP BY ended_n
    UNION ALL
    SELECT edge, arg_max(seconds, ended_n) FROM moves WHERE mode = 'some' AND n IS NOT NULL GROUP BY edge, n
)
SELECT edge, count(*) AS taken, median(seconds) AS median_seconds FROM taken GROUP BY edge;

-- name: function_edges
-- A function has no edges, so each step leads to the one that opened next.
SELECT source, target, count(*) AS taken, median(seconds) AS median_seconds
FROM (
    SELECT split_part(name, '#', 1) AS source, seconds,
           lead(split_part(name, '#', 1)) OVER (PARTITION BY run ORDER BY n) AS target
    FROM {walked}
)
WHERE target IS NOT NULL GROUP BY ALL ORDER BY taken DESC, source, target;
