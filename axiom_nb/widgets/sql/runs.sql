-- name: runs_of_any_status
-- Not the `runs` view, which would join every run's context too.
FROM axiom.run_starts JOIN axiom.run_states USING (n)
WHERE ($workflow::VARCHAR IS NULL OR workflow = $workflow)
  AND ($subject::VARCHAR IS NULL OR subject = $subject)
  AND ($labels::VARCHAR[] IS NULL OR list_has_all(labels::VARCHAR[], $labels::VARCHAR[]))
  AND ($search = '' OR starts_with(id, $search)
       OR contains(lower(title), lower($search)) OR contains(lower(subject), lower($search)));

-- name: runs_by_status
SELECT status, count(*) AS runs FROM {runs_of_any_status} GROUP BY status;

-- name: run_page
SELECT id, left(title, 300) AS title, workflow, left(subject, 2000) AS subject, status,
       [left(label, 300) FOR label IN (labels::VARCHAR[])[:5]] AS labels,
       left(coalesce(failure_reason, blocked_reason), 1000) AS reason,
       make_timestamptz(started_at) AS started_at, make_timestamptz(ended_at) AS ended_at,
       n
FROM axiom.run_starts JOIN axiom.run_states USING (n)
WHERE n IN (
    SELECT n FROM {runs_of_any_status}
    WHERE $status::VARCHAR[] IS NULL OR list_contains($status::VARCHAR[], status)
    ORDER BY n DESC LIMIT $size OFFSET $skip
) ORDER BY n DESC;

-- name: warning_counts
SELECT run, count(DISTINCT message) AS count FROM axiom.warnings
WHERE run BETWEEN $first AND $last GROUP BY run HAVING list_contains($numbers::BIGINT[], run);

-- name: run_filter_choices
-- Removed workflows still have runs. The labels are the commonest.
SELECT ARRAY(SELECT name FROM axiom.definitions WHERE kind = 'workflow' ORDER BY name LIMIT 500) AS workflows,
       list_sort(ARRAY(
           SELECT label FROM (
               SELECT unnest(labels::VARCHAR[]) AS label, runs
               FROM (SELECT labels, count(*) AS runs FROM axiom.run_starts GROUP BY labels)
           ) WHERE length(label) <= 300 GROUP BY label ORDER BY sum(runs) DESC, label LIMIT 100
       )) AS labels;
