-- Notices and problems. Each query gives one JSON value per row.

-- name: notice_incidents
SELECT to_json(i) FROM axiom.notice_incidents i ORDER BY since, name;

-- name: unsent_messages
SELECT to_json(m) FROM axiom.notice_messages m WHERE status IN ('pending', 'partly-sent') ORDER BY n;

-- name: heartbeats
SELECT to_json(h) FROM axiom.heartbeats h;

-- name: schedule_deadlines
SELECT to_json(d) FROM axiom.schedule_deadlines d;

-- name: failed_steps
-- A run's failed steps, newest first, each with the log and the executed copy of its last attempt.
WITH failed AS MATERIALIZED (
    SELECT n, name, error, ended_n, spec->>'child' AS child FROM axiom.steps
    WHERE run IN (SELECT n FROM axiom.run_starts WHERE id = $id) AND error IS NOT NULL ORDER BY ended_n DESC LIMIT 100
)
SELECT json_object('name', name, 'error', error, 'log', right(log, $log_chars), 'notebook', notebook, 'child', child)
FROM failed LEFT JOIN (
    SELECT step_n AS n, arg_max_null(log, n) AS log, arg_max_null(notebook, n) AS notebook FROM axiom.attempts
    WHERE step_n IN (SELECT n FROM failed) GROUP BY step_n
) USING (n) ORDER BY ended_n DESC;

-- name: failed_firing
-- The newest failed firing of a schedule or a source, with the last attempt of its trigger notebook.
SELECT json_object(
    'kind', kind, 'due_at', due_at, 'run_id', run_id, 'reason', if(kind = 'source', coalesce(last_error, detail), detail),
    'traceback', a.error->>'traceback', 'log', right(a.log, $log_chars), 'notebook', f.notebook
) FROM (FROM axiom.firings WHERE schedule = $name AND outcome = 'failed' ORDER BY ended_at DESC, due_at DESC LIMIT 1) f
LEFT JOIN (FROM axiom.attempts WHERE schedule = $name) a USING (schedule, due_at)
LEFT JOIN axiom.source_states s ON s.name = schedule AND s.failing
ORDER BY a.n DESC LIMIT 1;

-- name: open_failures
-- Not a query of its own: the failed runs and firings that nobody has retried or dismissed.
-- Those since a schedule's last success are that schedule's problem. A backfill ends out of order, so a success
-- makes up only for the failures that both fell due and ended before it.
WITH schedules AS (
    SELECT name AS schedule, (content->>'workflow') IS NULL AS runs_notebook
    FROM axiom.definitions JOIN axiom.revisions USING (kind, name, revision)
    WHERE kind = 'schedule' AND removed_n IS NULL
), successes AS (
    SELECT schedule, max(due_at) AS due_at, arg_max(ended_at, due_at) AS ended_at
    -- One that was fired ahead of its instant does not count. `ax.fire` moves an instant on by microseconds.
    FROM axiom.firings WHERE outcome = 'completed' AND kind = 'schedule' AND due_at < started_at + 1000000
    GROUP BY schedule
), failures AS (
    SELECT s.n AS run, workflow, schedule, due_at, s.ended_at FROM axiom.run_states s JOIN axiom.run_starts a USING (n)
    ANTI JOIN axiom.dismissed_runs d ON d.run = s.n AND d.ended_at = s.ended_at
    -- A child's failure is its parent's, unless the child was retried by itself after the parent had ended.
    LEFT JOIN axiom.run_states p ON p.n = a.parent
    WHERE s.status = 'failed' AND (p.n IS NULL OR p.ended_at < s.ended_at)
    UNION ALL
    -- Any other firing without a run has lost that run to pruning.
    SELECT NULL, NULL, schedule, due_at, ended_at FROM axiom.firings f JOIN schedules USING (schedule)
    ANTI JOIN axiom.dismissals d
        ON d.kind = 'failing-schedule' AND d.name = f.schedule AND d.instant = f.due_at AND d.version = f.ended_at
    WHERE outcome = 'failed' AND run_id IS NULL AND (runs_notebook OR started_at = ended_at)
), placed AS (
    SELECT f.*, runs_notebook IS NOT NULL
        AND (s.due_at IS NULL OR f.due_at > s.due_at OR f.ended_at > s.ended_at) AS is_of_schedule
    FROM failures f LEFT JOIN schedules USING (schedule) LEFT JOIN successes s USING (schedule)
)
SELECT if(is_of_schedule, 'failing-schedule', 'failed-run') AS kind, if(is_of_schedule, schedule, workflow) AS name,
       run, if(is_of_schedule, due_at, NULL) AS due_at, ended_at,
       -- Orders the failures of one problem. The newest is the one that is shown.
       (ended_at::HUGEINT << 64) + coalesce(run, due_at) AS position
FROM placed WHERE is_of_schedule OR run IS NOT NULL;

-- name: failures_of_problem
-- Up to and including the one that was shown, which is given by its run or else by its instant.
WITH own AS MATERIALIZED (FROM {open_failures} WHERE kind = $kind AND name = $name)
SELECT json_array(run, due_at, ended_at) FROM own WHERE position <= (
    SELECT max(position) FROM own
    WHERE run IN (SELECT n FROM axiom.run_starts WHERE id = $run_id) OR (run IS NULL AND due_at = $due_at)
);

-- name: failed_run
SELECT json_array(n, status, ended_at) FROM axiom.run_starts JOIN axiom.run_states USING (n) WHERE id = $id;

-- name: recorded_problems
WITH blocked AS MATERIALIZED (
    -- A parent is blocked with the child that it waits for, and stands for both.
    SELECT n AS run, workflow, started_at FROM axiom.run_states JOIN axiom.run_starts USING (n)
    WHERE status = 'blocked' AND parent_step IS NULL
), of_runs AS MATERIALIZED (
    SELECT kind, name, count(*) AS count, min(ended_at) AS since, arg_max_null(run, position) AS run,
           arg_max_null(due_at, position) AS due_at
    FROM {open_failures} GROUP BY kind, name
    UNION ALL
    -- When a run became blocked is not stored. It has not moved since its newest step began.
    SELECT 'blocked-run', workflow, count(*), min(coalesce(moved_at, started_at)), max(run), NULL
    FROM blocked LEFT JOIN (
        SELECT run, max(started_at) AS moved_at FROM axiom.steps SEMI JOIN blocked USING (run) GROUP BY run
    ) USING (run)
    GROUP BY workflow
), enabled AS MATERIALIZED (
    SELECT kind, name, content FROM axiom.definitions JOIN axiom.revisions USING (kind, name, revision)
    WHERE kind IN ('schedule', 'source', 'notice', 'heartbeat') AND removed_n IS NULL AND NOT paused
), problems AS (
    SELECT p.kind, name, count, since, a.id AS run_id, p.due_at,
           coalesce(b.failure_reason, b.blocked_reason, f.detail) AS detail
    FROM of_runs p LEFT JOIN axiom.run_starts a ON a.n = p.run LEFT JOIN axiom.run_states b ON b.n = p.run
    LEFT JOIN axiom.firings f ON f.schedule = name AND f.due_at = p.due_at
    UNION ALL
    SELECT 'failing-source', name, greatest(count(f.due_at), 1), coalesce(min(f.ended_at), last_error_at), NULL,
           max(f.due_at), last_error
    FROM axiom.source_states s SEMI JOIN (FROM enabled WHERE kind = 'source') USING (name)
    LEFT JOIN (FROM axiom.firings WHERE kind = 'source' AND outcome = 'failed') f
        ON f.schedule = name AND f.ended_at >= coalesce(last_success_at, s.started_at)
    WHERE failing GROUP BY name, last_error, last_error_at
    UNION ALL
    SELECT 'late-schedule', schedule, 1, late_at, NULL, due_at, NULL FROM axiom.schedule_deadlines WHERE late_at <= $now
    UNION ALL
    -- When the last process left is not stored, but it was gone by the first instant that has not fired.
    SELECT 'no-executor', name, 1, if(next_run_at <= $now, next_run_at, NULL), NULL, NULL, kind FROM enabled
    LEFT JOIN (SELECT 'schedule' AS kind, name, next_run_at FROM axiom.schedule_states) USING (kind, name)
    WHERE NOT $is_executing AND (kind = 'schedule' OR (kind = 'source' AND (content->>'every_us') IS NOT NULL))
    UNION ALL
    SELECT 'unsent-notice', notice, count(*), min(created_at), NULL, NULL, arg_max(error, n) FROM axiom.notice_messages
    WHERE status IN ('pending', 'partly-sent') GROUP BY notice HAVING count(error) > 0 OR NOT $is_executing
    UNION ALL
    SELECT 'failing-heartbeat', name, 1, failing_since, NULL, NULL, error FROM axiom.heartbeats
    SEMI JOIN (FROM enabled WHERE kind = 'heartbeat') USING (name) WHERE error IS NOT NULL
)
SELECT to_json(p) FROM problems p;

-- name: dismissed_notebooks
SELECT json_array(name, version) FROM axiom.dismissals WHERE kind = 'stale-notebook';

-- name: notice_activity
SELECT json_object(
    'notice', notice, 'sent', count(*) FILTER (status = 'sent'), 'last_sent_at', max(sent_at),
    'unsent', count(*) FILTER (status IN ('pending', 'partly-sent')),
    'error', arg_max(error, n) FILTER (status IN ('pending', 'partly-sent'))
) FROM axiom.notice_messages GROUP BY notice;

-- name: recent_messages
SELECT to_json(m) FROM axiom.notice_messages m WHERE notice = $notice ORDER BY n DESC LIMIT $size;

-- name: metrics
SELECT json_object(
    'runs', (
        SELECT coalesce(list(json_array(workflow, status, count)), []) FROM (
            SELECT workflow, status, count(*) AS count FROM axiom.run_starts JOIN axiom.run_states USING (n) GROUP BY ALL
        )
    ),
    'firings', (
        SELECT coalesce(list(json_array(schedule, outcome, count, ended_at)), []) FROM (
            SELECT schedule, outcome, count(*) AS count, max(ended_at) AS ended_at FROM axiom.firings GROUP BY ALL
        )
    ),
    'events', (SELECT count(*) FROM axiom.events) + (SELECT count(*) FROM axiom.pruned_events),
    'open_tasks', (SELECT count(*) FROM axiom.tasks WHERE ended_at IS NULL),
    'oldest_task_at', (SELECT min(created_at) FROM axiom.tasks WHERE ended_at IS NULL),
    'open_attempts', (SELECT count(*) FROM axiom.attempts WHERE outcome IS NULL)
);
