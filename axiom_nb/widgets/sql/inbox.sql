-- name: open_tasks
-- The rule of `ax.inbox`, here so that only one page of tasks is ever loaded.
SELECT * FROM tasks WHERE ended_at IS NULL AND (
    ($user::VARCHAR IS NULL AND $groups::VARCHAR[] IS NULL)
    OR (list_contains(excluded, $user) IS NOT TRUE
        AND (list_contains(users, $user) OR list_has_any(groups, $groups) OR len(users) + len(groups) = 0))
);

-- name: count_tasks
SELECT count(*) AS total FROM {open_tasks};

-- name: task_page
SELECT id, status, assignee, votes, claim_due_at FROM {open_tasks} ORDER BY n LIMIT $size OFFSET $skip;

-- name: task_position
SELECT count(*) AS earlier FROM {open_tasks} WHERE n < (SELECT n FROM {open_tasks} WHERE id = $id);

-- name: task_contents
SELECT id, left(title, 300) AS title, left(subject, 300) AS subject, kind, left(priority, 30) AS priority,
       created_at, due_at, description, body, shown, form, outcomes, quorum
FROM tasks WHERE id IN (SELECT unnest($ids::VARCHAR[]));

-- name: tasks_after
SELECT id FROM {open_tasks} WHERE $cursor::BIGINT IS NULL OR n > $cursor ORDER BY n LIMIT $size;

-- name: inbox_mark
-- It differs whenever the inbox does.
SELECT bit_xor(hash(id, status, assignee, votes, claim_due_at))::VARCHAR AS mark FROM {open_tasks};
