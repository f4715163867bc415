-- name: subjects
SELECT left(ref, 2000) AS ref, left(title, 300) AS title, left(type, 300) AS type, active, created_at FROM subjects
WHERE (active OR NOT $only_active)
  AND ($search = '' OR contains(lower(ref), lower($search)) OR contains(lower(title), lower($search)))
ORDER BY n DESC;

-- name: runs_of_subjects
SELECT subject, count(*) AS runs, arg_max(status, n) AS latest_status, arg_max(workflow, n) AS latest_workflow,
       arg_max(id, n) AS latest_run
FROM runs WHERE subject IN (SELECT unnest($refs::VARCHAR[])) GROUP BY subject;

-- name: timeline
-- `n` orders what happened at one instant.
SELECT 'event' AS kind, received_at AS time, n, type AS title, NULL AS status, actor, NULL AS text,
       payload AS values, NULL AS run_id, NULL AS task_id
FROM events WHERE ref = $ref AND source != 'axiom'
UNION ALL
SELECT 'comment', created_at, n, NULL, NULL, author, text, NULL, NULL, NULL FROM comments WHERE subject = $ref
UNION ALL
SELECT 'run', started_at, n, workflow || ' started', if(ended_at IS NULL, status, NULL), NULL, blocked_reason, NULL, id, NULL
FROM runs WHERE subject = $ref
UNION ALL
SELECT 'run', r.ended_at, coalesce(max(s.ended_n), r.n) + 0.5, workflow || ' ended', r.status, NULL,
       split_part(failure_reason, E'\n', 1), NULL, r.id, NULL
FROM runs r LEFT JOIN steps s ON s.run_id = r.id WHERE subject = $ref AND r.ended_at IS NOT NULL
GROUP BY r.n, r.id, r.ended_at, workflow, r.status, failure_reason
UNION ALL
SELECT 'task', coalesce(t.ended_at, t.created_at), coalesce(s.ended_n, s.n), t.title,
       if(t.status = 'completed' AND (t.kind = 'gate' OR quorum IS NOT NULL), 'approved', t.status), assignee, reason, answers,
       t.run_id, t.id
FROM tasks t JOIN steps s ON s.n = t.step_n WHERE subject = $ref
UNION ALL
SELECT 'report', created_at, ended_n, p.title, NULL, NULL, NULL, file, p.run_id, NULL
FROM reports p JOIN axiom.steps s ON s.n = p.step_n WHERE subject = $ref;

-- name: reports_of_subject
SELECT step_n, left(title, 300) AS title, run_id, created_at, file FROM reports WHERE subject = $ref
ORDER BY created_at DESC, step_n DESC;

-- name: subject
SELECT ref, left(title, 300) AS title, left(type, 300) AS type, left(repository, 300) AS repository, active,
       left(body, $chars + 1) AS body, left(metadata::VARCHAR, $chars + 1) AS metadata,
       (SELECT count(*) FROM comments WHERE subject = $ref) AS comments,
       (SELECT count(*) FROM reports WHERE subject = $ref) AS reports,
       (SELECT count(*) FROM runs WHERE subject = $ref) AS runs
FROM subjects WHERE ref = $ref;

-- name: timeline_entries
SELECT kind || n AS key, kind, time, left(title, 300) AS title, status, left(actor, 300) AS actor,
       left(text, $chars + 1) AS text, left("values"::VARCHAR, $chars + 1) AS values,
       run_id, task_id, if(kind = 'event', n::BIGINT, NULL) AS event
FROM {timeline} WHERE kind = 'comment' OR NOT $only_comments ORDER BY time DESC, n DESC;
