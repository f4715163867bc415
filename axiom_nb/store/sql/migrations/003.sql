INSERT INTO axiom.folds VALUES
    ('dismissals', ['kind', 'name', 'instant']), ('dismissed_runs', ['run']), ('heartbeats', ['name']),
    ('notice_incidents', ['notice', 'occasion', 'about', 'name']), ('notice_messages', ['n']),
    ('schedule_deadlines', ['schedule']);
INSERT INTO axiom.folds VALUES ('cache_clearings', ['action']), ('cache_entries', ['n']);
CREATE TABLE axiom.cache_entries (
    n BIGINT, run BIGINT, run_id VARCHAR, action VARCHAR, digest VARCHAR, files JSON, result JSON,
    created_at BIGINT, expires_at BIGINT
);
CREATE TABLE axiom.cache_clearings (action VARCHAR, n BIGINT);
CREATE TABLE axiom.notice_incidents (
    notice VARCHAR, occasion VARCHAR, about VARCHAR, name VARCHAR, since BIGINT, last_at BIGINT,
    timezone VARCHAR, total BIGINT, told_at BIGINT, was_summarised BOOLEAN, recovered_at BIGINT,
    run_id VARCHAR, held BIGINT, causes JSON, instants JSON
);
CREATE TABLE axiom.notice_messages (
    n BIGINT, notice VARCHAR, kind VARCHAR, title VARCHAR, body VARCHAR, created_at BIGINT, status VARCHAR,
    attempts INTEGER, reached VARCHAR[], person VARCHAR, run_id VARCHAR, task_id VARCHAR, error VARCHAR,
    sent_at BIGINT
);
CREATE TABLE axiom.heartbeats (name VARCHAR, called_at BIGINT, error VARCHAR, failing_since BIGINT);
CREATE TABLE axiom.schedule_deadlines (schedule VARCHAR, due_at BIGINT, late_at BIGINT, untold_due_at BIGINT);
CREATE TABLE axiom.dismissed_runs (run BIGINT, ended_at BIGINT);
CREATE TABLE axiom.dismissals (kind VARCHAR, name VARCHAR, instant BIGINT, version BIGINT);

INSERT INTO axiom.folds VALUES ('backfills', ['id']);
CREATE TABLE axiom.backfills (
    id VARCHAR, schedule VARCHAR, cron VARCHAR, timezone VARCHAR, ranges JSON, total BIGINT, force BOOLEAN,
    concurrency INTEGER, depth INTEGER, n BIGINT, created_at BIGINT, next_at BIGINT, done BIGINT, failed BIGINT,
    cancelled BOOLEAN, ended_at BIGINT
);
ALTER TABLE axiom.schedule_states ADD COLUMN fire_inputs JSON;
ALTER TABLE axiom.firings ADD COLUMN backfill VARCHAR;
ALTER TABLE axiom.firings ADD COLUMN is_parallel BOOLEAN;
ALTER TABLE axiom.firings ADD COLUMN inputs JSON;
ALTER TABLE axiom.run_starts ADD COLUMN priority INTEGER;
ALTER TABLE axiom.run_starts ADD COLUMN parent BIGINT;
ALTER TABLE axiom.run_starts ADD COLUMN parent_id VARCHAR;
ALTER TABLE axiom.run_starts ADD COLUMN nesting INTEGER;
ALTER TABLE axiom.run_states ADD COLUMN timeout_at BIGINT;
ALTER TABLE axiom.run_states ADD COLUMN parent_step BIGINT;
ALTER TABLE axiom.attempts ADD COLUMN limit_key VARCHAR;
ALTER TABLE axiom.queued ADD COLUMN gathered_at BIGINT;
