-- The newest format, as a new home gets it. A change here needs a file in migrations/ too.
-- Times are microseconds since 1970 UTC. Every `n` comes from one counter, so it orders all history.
CREATE SCHEMA axiom;

CREATE TABLE axiom.format (version INTEGER NOT NULL);

-- One row per commit: a JSON object with a list of rows for each table below. A column left out is NULL.
-- `context_patches` has no table: its rows hold the keys of a context that changed.
CREATE TABLE axiom.journal (n BIGINT NOT NULL, facts VARCHAR NOT NULL);

-- The last commit that was folded into the tables, and so left the journal.
CREATE TABLE axiom.watermark AS SELECT 0::BIGINT AS n;

-- The tables that facts fold into. A row replaces the one with its key; no key means append only.
CREATE TABLE axiom.folds AS FROM (VALUES
    ('attempts', ['n']),
    ('backfills', ['id']),
    ('branches', ['run', 'id']),
    ('cache_clearings', ['action']),
    ('cache_entries', ['n']),
    ('comments', []),
    ('contexts', ['run']),
    ('cursors', ['name']),
    ('definitions', ['kind', 'name']),
    ('dismissals', ['kind', 'name', 'instant']),
    ('dismissed_runs', ['run']),
    ('event_files', ['reading', 'path']),
    ('events', []),
    ('firings', ['schedule', 'due_at']),
    ('heartbeats', ['name']),
    ('ledger', []),
    ('memory', ['run', 'key']),
    ('notice_incidents', ['notice', 'occasion', 'about', 'name']),
    ('notice_messages', ['n']),
    ('outbox', ['n']),
    ('prunings', []),
    ('quarantines', ['kind', 'name']),
    ('queued', ['n']),
    ('receipts', []),
    ('reports', []),
    ('revisions', ['kind', 'name', 'revision']),
    ('run_starts', []),
    ('run_states', ['n']),
    ('schedule_deadlines', ['schedule']),
    ('schedule_states', ['name']),
    ('source_states', ['name']),
    ('steps', ['n']),
    ('subjects', ['n']),
    ('work_services', ['name']),
    ('tasks', ['n']),
    ('tokens', ['id']),
    ('usage', []),
    ('wait_outputs', ['n']),
    ('warnings', [])
) AS folds (name, key);

CREATE TABLE axiom.definitions (
    kind VARCHAR, name VARCHAR, revision INTEGER, digest VARCHAR, origin VARCHAR, file VARCHAR,
    defined_at BIGINT, alias VARCHAR, paused BOOLEAN, removed_n BIGINT
);

CREATE TABLE axiom.revisions (kind VARCHAR, name VARCHAR, revision INTEGER, content JSON, created_at BIGINT);

CREATE TABLE axiom.events (
    n BIGINT, id VARCHAR, source VARCHAR, type VARCHAR, payload JSON, ref VARCHAR, time BIGINT,
    actor VARCHAR, repository VARCHAR, received_at BIGINT, depth INTEGER, trace_id VARCHAR,
    dispatched BOOLEAN, known BOOLEAN
);

-- All that is left of a pruned event, so that it never counts as new.
CREATE TABLE axiom.pruned_events (source VARCHAR, id VARCHAR);

CREATE TABLE axiom.prunings (pruned_at BIGINT, runs BIGINT, events BIGINT, polls BIGINT, files BIGINT);

CREATE TABLE axiom.ledger (
    n BIGINT, event BIGINT, subscription VARCHAR, outcome VARCHAR, run_id VARCHAR, detail VARCHAR,
    recorded_at BIGINT
);

-- Events that wait for the subject's active run to end. Those of a debounce or a batch have `gathered_at`.
CREATE TABLE axiom.queued (
    n BIGINT, subject VARCHAR, workflow VARCHAR, event BIGINT, subscription VARCHAR, gathered_at BIGINT
);

CREATE TABLE axiom.cursors (name VARCHAR, value JSON, moves BIGINT, moved_at BIGINT);

CREATE TABLE axiom.subjects (
    n BIGINT, id VARCHAR, ref VARCHAR, title VARCHAR, created_at BIGINT, updated_at BIGINT, body VARCHAR,
    type VARCHAR, ref_source VARCHAR, repository VARCHAR, metadata JSON
);

CREATE TABLE axiom.comments (n BIGINT, subject VARCHAR, author VARCHAR, text VARCHAR, created_at BIGINT);

CREATE TABLE axiom.run_starts (
    n BIGINT, id VARCHAR, workflow VARCHAR, subject VARCHAR, title VARCHAR, labels JSON, inputs JSON,
    about JSON, trace_id VARCHAR, started_at BIGINT, event BIGINT, event_id VARCHAR, schedule VARCHAR,
    due_at BIGINT, quiet BOOLEAN, forked_from JSON, rules INTEGER, priority INTEGER, parent BIGINT,
    parent_id VARCHAR, nesting INTEGER
);

CREATE TABLE axiom.run_states (
    n BIGINT, revision INTEGER, version VARCHAR, status VARCHAR, failure_reason VARCHAR,
    blocked_reason VARCHAR, depth INTEGER, ended_at BIGINT, timeout_at BIGINT, parent_step BIGINT
);

CREATE TABLE axiom.contexts (run BIGINT, context JSON);

-- The deciders' own notes.
CREATE TABLE axiom.memory (run BIGINT, key VARCHAR, value JSON);

CREATE TABLE axiom.steps (
    n BIGINT, run BIGINT, name VARCHAR, kind VARCHAR, title VARCHAR, status VARCHAR, spec JSON, place JSON,
    input JSON, started_at BIGINT, output JSON, error JSON, attempt INTEGER, crashes INTEGER,
    due_at BIGINT, ended_at BIGINT, ended_n BIGINT, event BIGINT, gating JSON
);

CREATE TABLE axiom.attempts (
    n BIGINT, worker VARCHAR, revision INTEGER, attempt INTEGER, queued_at BIGINT, run BIGINT,
    step_n BIGINT, step VARCHAR, schedule VARCHAR, due_at BIGINT, started_at BIGINT, ended_at BIGINT,
    outcome VARCHAR, error JSON, log VARCHAR, notebook VARCHAR, cells JSON, limit_key VARCHAR
);

-- One row for each model that the attempt `n` used.
CREATE TABLE axiom.usage (
    n BIGINT, run BIGINT, step_n BIGINT, model VARCHAR, requests BIGINT, input_tokens BIGINT,
    output_tokens BIGINT, cost_usd DOUBLE, recorded_at BIGINT
);

CREATE TABLE axiom.branches (
    run BIGINT, id VARCHAR, split VARCHAR, edge VARCHAR, node VARCHAR, parent VARCHAR, status VARCHAR
);

CREATE TABLE axiom.tasks (
    n BIGINT, id VARCHAR, run BIGINT, step BIGINT, title VARCHAR, shown JSON, created_at BIGINT,
    description VARCHAR, body VARCHAR, form JSON, outcomes VARCHAR[], priority VARCHAR, groups VARCHAR[],
    users VARCHAR[], excluded VARCHAR[], due_at BIGINT, claim_due_at BIGINT, escalate_to JSON, quorum JSON,
    gate JSON, routing JSON, items JSON, status VARCHAR, assignee VARCHAR, answers JSON, outcome VARCHAR,
    reason VARCHAR, votes JSON, history JSON, ended_at BIGINT
);

-- Work items for the work service. An item's event is made from its task, so it is the same on every try.
CREATE TABLE axiom.outbox (
    n BIGINT, id VARCHAR, task VARCHAR, caller_ref VARCHAR, created_at BIGINT, status VARCHAR,
    attempts INTEGER, due_at BIGINT, error VARCHAR, sent_at BIGINT
);

-- `secret` is a secret's name, never its value.
CREATE TABLE axiom.work_services (name VARCHAR, url VARCHAR, tenant VARCHAR, secret VARCHAR);

CREATE TABLE axiom.schedule_states (
    name VARCHAR, next_run_at BIGINT, last_due_at BIGINT, backlog JSON, fire_inputs JSON
);

CREATE TABLE axiom.backfills (
    id VARCHAR, schedule VARCHAR, cron VARCHAR, timezone VARCHAR, ranges JSON, total BIGINT, force BOOLEAN,
    concurrency INTEGER, depth INTEGER, n BIGINT, created_at BIGINT, next_at BIGINT, done BIGINT, failed BIGINT,
    cancelled BOOLEAN, ended_at BIGINT
);

CREATE TABLE axiom.firings (
    schedule VARCHAR, due_at BIGINT, outcome VARCHAR, started_at BIGINT, run_id VARCHAR, detail VARCHAR,
    notebook VARCHAR, from_backlog BOOLEAN, crashes INTEGER, ended_at BIGINT, kind VARCHAR, backfill VARCHAR,
    is_parallel BOOLEAN, inputs JSON
);

CREATE TABLE axiom.source_states (
    name VARCHAR, started_at BIGINT, next_poll_at BIGINT, last_success_at BIGINT, last_error VARCHAR,
    last_error_at BIGINT, failing BOOLEAN, not_before BIGINT, refusals INTEGER
);

-- The replies to attached processes' commands, so one that is sent again applies once.
CREATE TABLE axiom.receipts (id VARCHAR, reply JSON, created_at BIGINT);

-- Of the HTTP API. Only the digest of each secret is kept.
CREATE TABLE axiom.tokens (
    id VARCHAR, digest VARCHAR, role VARCHAR, name VARCHAR, groups VARCHAR[], created_at BIGINT,
    expires_at BIGINT
);

-- Of a run and maybe one of its steps, or else of a firing.
CREATE TABLE axiom.warnings (
    n BIGINT, run BIGINT, step_n BIGINT, schedule VARCHAR, due_at BIGINT, message VARCHAR, recorded_at BIGINT
);
-- `n` is the number of the step that made it. `file` is a stored file's marker.
CREATE TABLE axiom.reports (n BIGINT, run BIGINT, title VARCHAR, file JSON, created_at BIGINT);
-- What the host knows of the home itself, such as where its project is.
CREATE TABLE axiom.properties (name VARCHAR, value JSON);
-- What each event file held when it was last ingested, so that a grown file is told from a new one.
CREATE TABLE axiom.event_files (
    n BIGINT, reading VARCHAR, path VARCHAR, relative_path VARCHAR, identity VARCHAR, stamp VARCHAR,
    row_count BIGINT, rows_digest VARCHAR, first_row VARCHAR, last_row VARCHAR, byte_count BIGINT,
    bytes_digest VARCHAR, released_rows BIGINT, read_at BIGINT
);
-- Functions that were running when a process died. They run apart until they are cleared.
CREATE TABLE axiom.quarantines (kind VARCHAR, name VARCHAR, suspects JSON, guilty JSON, is_open BOOLEAN);
-- The output of the waits that took the large event `n`. Their own `output` is NULL.
CREATE TABLE axiom.wait_outputs (n BIGINT, output JSON);

-- The results of actions with a cache. An entry goes when its run is pruned.
CREATE TABLE axiom.cache_entries (
    n BIGINT, run BIGINT, run_id VARCHAR, action VARCHAR, digest VARCHAR, files JSON, result JSON,
    created_at BIGINT, expires_at BIGINT
);
-- The action's entries from before `n` are void. An empty name stands for every action.
CREATE TABLE axiom.cache_clearings (action VARCHAR, n BIGINT);

-- What each notice has seen of one kind of trouble, kept to limit its messages and to announce recovery.
CREATE TABLE axiom.notice_incidents (
    notice VARCHAR, occasion VARCHAR, about VARCHAR, name VARCHAR, since BIGINT, last_at BIGINT,
    timezone VARCHAR, total BIGINT, told_at BIGINT, was_summarised BOOLEAN, recovered_at BIGINT,
    run_id VARCHAR, held BIGINT, causes JSON, instants JSON
);

-- A message's link is added when it is sent, so no token is stored.
CREATE TABLE axiom.notice_messages (
    n BIGINT, notice VARCHAR, kind VARCHAR, title VARCHAR, body VARCHAR, created_at BIGINT, status VARCHAR,
    attempts INTEGER, reached VARCHAR[], person VARCHAR, run_id VARCHAR, task_id VARCHAR, error VARCHAR,
    sent_at BIGINT
);

-- The heartbeat's last call, and the last health check.
CREATE TABLE axiom.heartbeats (name VARCHAR, called_at BIGINT, error VARCHAR, failing_since BIGINT);

-- For a schedule with `expect_within`: its oldest instant with no success, and the next one to tell of.
CREATE TABLE axiom.schedule_deadlines (schedule VARCHAR, due_at BIGINT, late_at BIGINT, untold_due_at BIGINT);

-- Problems that somebody has dismissed. Each comes back if it ends again, or its version changes.
CREATE TABLE axiom.dismissed_runs (run BIGINT, ended_at BIGINT);
CREATE TABLE axiom.dismissals (kind VARCHAR, name VARCHAR, instant BIGINT, version BIGINT);
