-- Each removal first lists what goes in the table `doomed`. Braces are filled from the schema, never by users.

-- name: columns
SELECT table_name, column_name, data_type FROM duckdb_columns() WHERE schema_name = 'axiom';

-- name: remove_runs
-- A run that has been retried since it was chosen stays.
CREATE TEMP TABLE doomed AS
SELECT n FROM axiom.run_states WHERE n IN (SELECT unnest($runs::JSON::BIGINT[])) AND ended_at <= $cutoff;
DELETE FROM axiom.outbox WHERE task IN (SELECT id FROM axiom.tasks WHERE run IN (FROM doomed));
DELETE FROM axiom.run_starts WHERE n IN (FROM doomed);
DELETE FROM axiom.run_states WHERE n IN (FROM doomed);

-- name: remove_rows_of_runs
DELETE FROM axiom.{table} WHERE run IN (FROM doomed);

-- name: remove_wait_outputs
DELETE FROM axiom.wait_outputs WHERE n NOT IN (SELECT event FROM axiom.steps WHERE event IS NOT NULL);

-- name: remove_events
CREATE TEMP TABLE doomed AS SELECT n FROM {spare_events} WHERE n BETWEEN $first AND $last;
INSERT INTO axiom.pruned_events SELECT source, id FROM axiom.events WHERE n IN (FROM doomed) ORDER BY ALL;
DELETE FROM axiom.ledger WHERE event IN (FROM doomed);
DELETE FROM axiom.events WHERE n IN (FROM doomed);

-- name: remove_firings
-- A schedule's firing keeps its row, or a backfill would fire that instant again.
CREATE TEMP TABLE doomed AS SELECT schedule, due_at FROM axiom.firings WHERE kind = 'source' AND ended_at <= $cutoff;
DELETE FROM axiom.firings WHERE (schedule, due_at) IN (SELECT (schedule, due_at) FROM doomed);
DELETE FROM axiom.notice_messages WHERE status IN ('sent', 'withdrawn') AND created_at <= $cutoff;
DELETE FROM axiom.usage WHERE run IS NULL AND recorded_at <= $cutoff;
DELETE FROM axiom.warnings WHERE run IS NULL AND recorded_at <= $cutoff;
DELETE FROM axiom.attempts WHERE schedule IS NOT NULL AND ended_at <= $cutoff;
UPDATE axiom.firings SET notebook = NULL, run_id = NULL
WHERE ended_at <= $cutoff AND (notebook IS NOT NULL OR run_id NOT IN (SELECT id FROM axiom.run_starts));

-- name: files_in_column
SELECT unnest(regexp_extract_all("{column}", '"digest": ?"([0-9a-f]+)"', 1)) FROM axiom.{table}
WHERE contains("{column}", '"$axiom"')

-- name: values_with_files
SELECT "{column}" FROM axiom.{table} WHERE contains("{column}", '"$axiom"') AND contains("{column}", '"digest"')
