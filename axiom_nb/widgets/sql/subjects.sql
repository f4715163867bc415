-- name: timeline
-- `n` orders what happened at one instant.
SELECT 'event' AS kind, received_at AS time, n, type AS title, NULL AS status, actor, NULL AS text, payload AS values
FROM events WHERE ref = $ref AND source != 'axiom'
UNION ALL
SELECT 'comment', created_at, n, NULL, NULL, author, text, NULL FROM comments WHERE subject = $ref
UNION ALL
SELECT 'run', started_at, n, workflow || ' started', if(ended_at IS NULL, status, NULL), NULL, blocked_reason, NULL
FROM runs WHERE subject = $ref
UNION ALL
SELECT 'run', r.ended_at, coalesce(max(s.ended_n), r.n) + 0.5, workflow || ' ended', r.status, NULL, failure_reason, NULL
FROM runs r LEFT JOIN steps s ON s.run_id = r.id WHERE subject = $ref AND r.ended_at IS NOT NULL
GROUP BY r.n, r.ended_at, workflow, r.status, failure_reason
UNION ALL
SELECT 'task', coalesce(t.ended_at, t.created_at), coalesce(s.ended_n, s.n), t.title, t.status, assignee, reason, answers
FROM tasks t JOIN steps s ON s.n = t.step_n WHERE subject = $ref;

-- name: subject
SELECT left(ref, 300) AS ref, left(title, 300) AS title, left(type, 300) AS type, active,
       left(metadata::VARCHAR, $chars + 1) AS metadata, (SELECT count(*) FROM {timeline}) AS total
FROM subjects WHERE ref = $ref;

-- name: timeline_page
SELECT kind || n AS key, kind, time, left(title, 300) AS title, status, left(actor, 300) AS actor,
       left(text, $chars + 1) AS text, left("values"::VARCHAR, $chars + 1) AS values
FROM {timeline} ORDER BY time DESC, n DESC LIMIT $size OFFSET $skip;
