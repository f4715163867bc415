-- name: own_tasks
-- The rule of `ax.inbox`, repeated here so that only one page of tasks is ever loaded.
SELECT * FROM tasks
WHERE ($user::VARCHAR IS NULL AND $groups::VARCHAR[] IS NULL)
   OR (list_contains(excluded, $user) IS NOT TRUE
       AND (list_contains(users, $user) OR list_has_any(groups, $groups) OR len(users) + len(groups) = 0));

-- name: open_tasks
SELECT * FROM {own_tasks} WHERE ended_at IS NULL;

-- name: count_tasks
SELECT count(*) AS total FROM {open_tasks};

-- name: open_tasks_by_workflow
SELECT workflow, count(*) AS total FROM {open_tasks} GROUP BY workflow ORDER BY workflow;

-- name: matching_tasks
-- Of the tasks that have ended, an owner is shown all, and other people those that they answered.
SELECT id, if(ended_at IS NULL, n, -n) AS position, ended_at FROM {own_tasks}
WHERE (ended_at IS NOT NULL) = ($show = 'ended')
  AND ($show != 'claimed' OR assignee = $me)
  AND ($show != 'ended' OR ($user IS NULL AND $groups IS NULL)
       OR assignee = $me OR list_contains(votes->>'$[*].by', $me))
  AND ($workflow = '' OR workflow = $workflow)
  AND ($run = '' OR run_id = $run)
  AND ($search = '' OR starts_with(id, $search) OR contains(
      lower(concat_ws(' ', title, subject, workflow, priority, assignee, description, body, shown)),
      lower($search)));

-- name: count_matching_tasks
SELECT count(*) AS total FROM {matching_tasks};

-- name: task_page
SELECT id FROM {matching_tasks} ORDER BY ended_at DESC, position LIMIT $size OFFSET $skip;

-- name: task_position
SELECT place FROM (
    SELECT id, row_number() OVER (ORDER BY ended_at DESC, position) - 1 AS place FROM {matching_tasks}
) WHERE id = $id;

-- name: task_summaries
SELECT id, kind, run_id, left(subject, 300) AS subject, left(title, 300) AS title, workflow, priority, gate,
       quorum, status, votes, assignee, outcome, left(reason, 2000) AS reason,
       created_at, due_at, claim_due_at, ended_at
FROM {own_tasks} WHERE id IN (SELECT unnest($ids::VARCHAR[]));

-- name: tasks_asked_again
-- When a form's model refuses an answer, `ctx.ask` opens a step with this name.
SELECT first.id, again.id AS again
FROM axiom.tasks first
JOIN axiom.steps first_step ON first_step.n = first.step
JOIN axiom.steps again_step ON again_step.run = first.run AND again_step.name = first_step.name || ' (again)'
JOIN axiom.tasks again ON again.step = again_step.n
WHERE first.id IN (SELECT unnest($ids::VARCHAR[])) AND json_exists(again_step.spec, '$.refused');

-- name: task_models
SELECT t.id, s.spec->'schema' AS schema, s.spec->'refused' AS refused
FROM axiom.tasks t JOIN axiom.steps s ON s.n = t.step
WHERE t.id IN (SELECT unnest($ids::VARCHAR[]));

-- name: tasks_after
SELECT id FROM {open_tasks} WHERE $cursor::BIGINT IS NULL OR n > $cursor ORDER BY n LIMIT $size;

-- name: inbox_mark
-- It differs whenever the inbox does.
SELECT bit_xor(hash(id, status, assignee, votes, claim_due_at))::VARCHAR AS mark FROM {open_tasks};
