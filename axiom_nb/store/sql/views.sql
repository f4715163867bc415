-- What users query. Views hold no data, so they are replaced whenever this file changes.
-- Each view and column needs a line in comments.toml.

-- A stored value without the wrappers that keep its types. See model/data/markers.py.
CREATE OR REPLACE MACRO json_form(value) AS CASE
    WHEN contains(value, '"$axiom-end"') THEN coalesce(try_cast(regexp_replace(
        value, '\{"\$axiom":"exact"(,"\w+":"([^"\\]|\\.)*")*?,"json":|,"\$axiom-end":0\}', '', 'g'
    ) AS JSON), value)
    ELSE value
END;

CREATE OR REPLACE VIEW runs AS
SELECT id, workflow, revision, version, subject, status, title, labels, json_form(inputs) AS inputs,
       json_form(context) AS context, failure_reason, blocked_reason,
       event_id AS trigger_event_id, schedule, trace_id,
       make_timestamptz(started_at) AS started_at, make_timestamptz(ended_at) AS ended_at, n,
       parent_id, coalesce(priority, 0) AS priority, make_timestamptz(timeout_at) AS timeout_at
FROM axiom.run_starts
JOIN axiom.run_states USING (n)
JOIN axiom.contexts ON run = n;

CREATE OR REPLACE VIEW steps AS
SELECT r.id AS run_id, s.name, s.kind, s.status, s.attempt, json_form(s.input) AS input,
       json_form(coalesce(s.output, w.output)) AS output, s.error,
       make_timestamptz(s.started_at) AS started_at, make_timestamptz(s.ended_at) AS ended_at,
       s.title, make_timestamptz(s.due_at) AS due_at, s.n, s.ended_n,
       if(s.kind = 'workflow', s.spec->>'child', NULL) AS child_run_id, s.spec->>'map' AS map,
       (s.spec->>'cached_from') IS NOT NULL AS cached, s.spec->>'cached_from' AS cached_from,
       s.spec->>'reused_from' AS reused_from
FROM axiom.steps s
JOIN axiom.run_starts r ON r.n = s.run
LEFT JOIN axiom.wait_outputs w ON w.n = s.event AND s.status = 'completed';

CREATE OR REPLACE VIEW attempts AS
SELECT r.id AS run_id, a.step, a.attempt, a.worker, a.revision,
       make_timestamptz(a.queued_at) AS queued_at, make_timestamptz(a.started_at) AS started_at,
       make_timestamptz(a.ended_at) AS ended_at, a.outcome, a.error, a.log, a.notebook, a.n, a.step_n
FROM axiom.attempts a
JOIN axiom.run_starts r ON r.n = a.run;

CREATE OR REPLACE VIEW cache AS
SELECT e.action, e.run_id, json_form(e.result->'output') AS output, make_timestamptz(e.created_at) AS created_at,
       make_timestamptz(e.expires_at) AS expires_at
FROM axiom.cache_entries e
ANTI JOIN axiom.cache_clearings c ON c.action IN (e.action, '') AND c.n > e.n;

CREATE OR REPLACE VIEW cells AS
SELECT r.id AS run_id, a.step, a.attempt, timing[1]::INTEGER AS cell, timing[2] AS seconds, a.step_n
FROM (SELECT *, unnest(cells::DOUBLE[][]) AS timing FROM axiom.attempts WHERE cells IS NOT NULL) a
JOIN axiom.run_starts r ON r.n = a.run;

CREATE OR REPLACE VIEW usage AS
SELECT r.id AS run_id, a.step, a.attempt, r.subject, r.workflow, u.model, u.requests, u.input_tokens,
       u.output_tokens, u.cost_usd, make_timestamptz(u.recorded_at) AS recorded_at, u.step_n
FROM axiom.usage u
JOIN axiom.attempts a USING (n)
JOIN axiom.run_starts r ON r.n = u.run;

CREATE OR REPLACE VIEW warnings AS
SELECT r.id AS run_id, s.name AS step, w.schedule, make_timestamptz(w.due_at) AS due_at, w.message,
       make_timestamptz(w.recorded_at) AS recorded_at, w.step_n, w.n
FROM (
    SELECT run, step_n, schedule, due_at, message, min(recorded_at) AS recorded_at, min(n) AS n
    FROM axiom.warnings GROUP BY ALL
) w
LEFT JOIN axiom.run_starts r ON r.n = w.run
LEFT JOIN axiom.steps s ON s.n = w.step_n;

CREATE OR REPLACE VIEW reports AS
SELECT r.subject, p.title, r.id AS run_id, make_timestamptz(p.created_at) AS created_at, p.file,
       s.name AS step, p.n AS step_n
FROM axiom.reports p
JOIN axiom.run_starts r ON r.n = p.run
JOIN axiom.steps s ON s.n = p.n;

CREATE OR REPLACE VIEW events AS
SELECT id, source, type, ref, json_form(payload) AS payload,
       make_timestamptz(coalesce(time, received_at)) AS time,
       make_timestamptz(received_at) AS received_at, actor, repository, n
FROM axiom.events;

CREATE OR REPLACE VIEW ledger AS
SELECT e.id AS event_id, l.subscription, l.outcome, l.run_id, l.detail,
       make_timestamptz(l.recorded_at) AS recorded_at, e.source AS event_source, l.n
FROM axiom.ledger l
JOIN axiom.events e ON e.n = l.event;

CREATE OR REPLACE VIEW queued_events AS
SELECT e.id AS event_id, e.source AS event_source, q.subscription, q.workflow, q.subject,
       make_timestamptz(e.received_at) AS received_at, q.n
FROM axiom.queued q
JOIN axiom.events e ON e.n = q.event;

CREATE OR REPLACE VIEW waits AS
SELECT r.id AS run_id, s.name AS step, s.spec->>'event_type' AS event_type, r.subject,
       make_timestamptz(s.started_at) AS created_at, s.spec->>'scope' AS scope, s.spec->>'key' AS key,
       make_timestamptz(s.due_at) AS timeout_at
FROM axiom.steps s
JOIN axiom.run_starts r ON r.n = s.run
WHERE s.kind = 'wait' AND s.ended_at IS NULL;

CREATE OR REPLACE VIEW tasks AS
SELECT t.id, r.id AS run_id, t.title, t.status, t.assignee, t.answers,
       make_timestamptz(t.created_at) AS created_at, make_timestamptz(t.ended_at) AS ended_at,
       r.subject, r.workflow, t.description, t.body, json_form(t.shown) AS shown,
       t.form, t.groups, t.users, t.reason,
       t.excluded, if(t.gate IS NULL, 'task', 'gate') AS kind, t.gate, t.outcomes, t.outcome, t.priority,
       make_timestamptz(t.due_at) AS due_at, make_timestamptz(t.claim_due_at) AS claim_due_at, t.quorum,
       t.votes, t.history, if(t.routing IS NULL, 'local', 'cloudevents') AS delivery, t.step AS step_n, t.n
FROM axiom.tasks t
JOIN axiom.run_starts r ON r.n = t.run;

CREATE OR REPLACE VIEW outbox AS
SELECT id, task AS task_id, caller_ref, status, attempts, error, make_timestamptz(created_at) AS created_at,
       make_timestamptz(due_at) AS next_attempt_at, make_timestamptz(sent_at) AS sent_at
FROM axiom.outbox;

CREATE OR REPLACE VIEW subjects AS
SELECT id, ref, title, type,
       ref IN (SELECT subject FROM axiom.run_starts JOIN axiom.run_states USING (n) WHERE ended_at IS NULL) AS active,
       make_timestamptz(created_at) AS created_at, make_timestamptz(updated_at) AS updated_at,
       body, ref_source, repository, metadata, n
FROM axiom.subjects;

CREATE OR REPLACE VIEW comments AS
SELECT subject, author, text, make_timestamptz(created_at) AS created_at, n
FROM axiom.comments;

CREATE OR REPLACE VIEW firings AS
SELECT f.schedule, make_timestamptz(f.due_at) AS due_at, f.outcome, f.run_id, f.detail, f.notebook, a.log,
       make_timestamptz(f.started_at) AS started_at, make_timestamptz(f.ended_at) AS ended_at, f.kind,
       f.backfill AS backfill_id
FROM axiom.firings f
LEFT JOIN (
    SELECT schedule, due_at, arg_max_null(log, n) AS log
    FROM axiom.attempts WHERE schedule IS NOT NULL GROUP BY ALL
) a USING (schedule, due_at);

CREATE OR REPLACE VIEW backfills AS
SELECT b.id, b.schedule,
       CASE WHEN b.cancelled THEN 'cancelled'
            WHEN b.ended_at IS NOT NULL THEN if(b.failed > 0, 'failed', 'completed')
            WHEN b.next_at IS NOT NULL AND (s.paused OR w.paused) THEN 'paused'
            ELSE 'running' END AS status,
       make_timestamptz((b.ranges->>'$[0][0]')::BIGINT) AS first_at,
       make_timestamptz((b.ranges->>'$[#-1][1]')::BIGINT) AS last_at, make_timestamptz(b.next_at) AS next_at,
       b.total, b.done, b.failed, coalesce(f.running, 0) AS running, b.force, b.concurrency,
       make_timestamptz(b.created_at) AS created_at, make_timestamptz(b.ended_at) AS ended_at
FROM axiom.backfills b
LEFT JOIN axiom.definitions s ON s.kind = 'schedule' AND s.name = b.schedule
LEFT JOIN axiom.revisions r ON r.kind = 'schedule' AND r.name = s.name AND r.revision = s.revision
LEFT JOIN axiom.definitions w ON w.kind = 'workflow' AND w.name = (r.content->>'workflow')
LEFT JOIN (SELECT backfill, count(*) AS running FROM axiom.firings WHERE outcome = 'started' GROUP BY backfill) f
    ON f.backfill = b.id;

CREATE OR REPLACE VIEW branches AS
SELECT r.id AS run_id, b.split, b.edge, b.node, b.parent, b.status, b.id
FROM axiom.branches b
JOIN axiom.run_starts r ON r.n = b.run;

CREATE OR REPLACE VIEW definitions AS
SELECT kind, name, revision, paused, origin, file, make_timestamptz(defined_at) AS defined_at
FROM axiom.definitions
WHERE removed_n IS NULL;

CREATE OR REPLACE VIEW revisions AS
SELECT kind, name, revision, content, make_timestamptz(created_at) AS created_at
FROM axiom.revisions;

CREATE OR REPLACE VIEW schedules AS
SELECT name, content->>'cron' AS cron, content->>'timezone' AS timezone, NOT paused AS enabled,
       make_timestamptz(next_run_at) AS next_run_at, content->>'workflow' AS workflow,
       content->>'subject' AS subject, content->>'path' AS notebook, content->>'catch_up' AS catch_up,
       (content->>'expect_within_us')::BIGINT / 1e6 AS expect_within_seconds
FROM axiom.definitions
JOIN axiom.revisions USING (kind, name, revision)
JOIN axiom.schedule_states USING (name)
WHERE kind = 'schedule' AND removed_n IS NULL;

CREATE OR REPLACE VIEW sources AS
SELECT name, content->>'type' AS type, NOT paused AS enabled, failing,
       make_timestamptz(last_success_at) AS last_success_at, last_error,
       make_timestamptz(last_error_at) AS last_error_at, make_timestamptz(next_poll_at) AS next_poll_at,
       (content->>'every_us')::BIGINT / 1e6 AS every_seconds, content->'inputs' AS settings
FROM axiom.definitions
JOIN axiom.revisions USING (kind, name, revision)
JOIN axiom.source_states USING (name)
WHERE kind = 'source' AND removed_n IS NULL;

CREATE OR REPLACE VIEW notices AS
SELECT name, NOT paused AS enabled, content->>'address' AS address, (content->'on')::VARCHAR[] AS occasions,
       (content->'workflows')::VARCHAR[] AS workflows,
       (content->>'summary_after_us')::BIGINT / 1e6 AS summary_after_seconds
FROM axiom.definitions
JOIN axiom.revisions USING (kind, name, revision)
WHERE kind = 'notice' AND removed_n IS NULL;

CREATE OR REPLACE VIEW notice_messages AS
SELECT notice, kind, title, body, person, run_id, task_id, status, attempts, error,
       make_timestamptz(created_at) AS created_at, make_timestamptz(sent_at) AS sent_at, n
FROM axiom.notice_messages;

CREATE OR REPLACE VIEW prunings AS
SELECT make_timestamptz(pruned_at) AS pruned_at, runs, events, polls, files
FROM axiom.prunings;

CREATE OR REPLACE VIEW cursors AS
SELECT name, value, make_timestamptz(moved_at) AS moved_at
FROM axiom.cursors;
