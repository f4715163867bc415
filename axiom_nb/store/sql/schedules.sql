-- What the screens read about schedules and subscriptions. Instants are microseconds.

-- name: schedule_states
SELECT name, next_run_at, backlog::BIGINT[][] AS backlog FROM axiom.schedule_states
WHERE list_contains($names::VARCHAR[], name);

-- name: recent_firings
-- The count and the two times change whenever a firing begins or ends.
SELECT schedule AS name, concat_ws(' ', count(*), max(started_at), max(ended_at), count(ended_at),
                                   count(*) FILTER (outcome = 'failed')) AS version,
       arg_max({'due_at': due_at, 'outcome': outcome, 'run_id': run_id}, due_at, $size) AS recent,
       left(arg_max_null(detail, due_at), 2000) AS detail,
       arg_max(outcome, due_at) FILTER (outcome IN ('completed', 'failed')) AS last_result
FROM axiom.firings WHERE list_contains($names::VARCHAR[], schedule) GROUP BY schedule;

-- name: last_firing_warnings
SELECT schedule AS name, list(DISTINCT left(message, 2000))[:10] AS warnings FROM warnings
WHERE list_contains($keys::VARCHAR[], concat(epoch_us(due_at), ' ', schedule)) GROUP BY schedule;

-- name: firings_by_day
-- $starts has the first instant of each day.
SELECT len(list_filter($starts::BIGINT[], lambda start: start <= due_at)) - 1 AS day, outcome, count(*) AS count
FROM axiom.firings WHERE schedule = $name AND due_at BETWEEN $starts[1] AND $end GROUP BY ALL;

-- name: newest_firings_between
SELECT due_at, outcome, run_id FROM axiom.firings
WHERE schedule = $name AND due_at BETWEEN $start AND $end ORDER BY due_at DESC LIMIT $size;

-- name: count_completed
SELECT count(*) AS count FROM axiom.firings
WHERE schedule = $name AND outcome = 'completed' AND due_at IN (SELECT unnest($instants::BIGINT[]));

-- name: stored_event
SELECT to_json(e)::VARCHAR AS event
FROM (SELECT * REPLACE (json_form(payload) AS payload) FROM axiom.events WHERE n = $event) e;

-- name: subscriptions_not_in_ledger
-- Each has the revision that was in force when the event arrived, or its first if it came later.
SELECT name, paused, removed_n IS NOT NULL AS is_removed, r.revision <> d.revision AS has_changed,
       created_at > $received_at AS is_newer, content::VARCHAR AS content
FROM axiom.definitions d JOIN axiom.revisions r USING (kind, name)
WHERE kind = 'subscription' AND (removed_n IS NULL OR removed_n > $event)
  AND NOT EXISTS (FROM axiom.ledger l WHERE l.event = $event AND l.subscription = d.name)
QUALIFY row_number() OVER (PARTITION BY name ORDER BY created_at > $received_at,
                           if(created_at > $received_at, r.revision, -r.revision)) = 1
ORDER BY name;
