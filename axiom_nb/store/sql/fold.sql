-- Moving facts from the journal into the typed tables. Braces are filled from the schema, never by users.

-- name: read_tail
CREATE OR REPLACE TEMP TABLE tail AS
SELECT n, from_json(facts, '{structure}') AS facts FROM axiom.journal WHERE n <= {last};

-- name: append
INSERT INTO axiom.{table}
SELECT {columns} FROM (SELECT unnest(facts.{table}) AS fact FROM tail);

-- name: replace
DELETE FROM axiom.{table} WHERE ({key}) IN (SELECT ({fact_key}) FROM (SELECT unnest(facts.{table}) AS fact FROM tail));
INSERT INTO axiom.{table}
SELECT {columns} FROM (SELECT n AS commit_n, unnest(facts.{table}) AS fact FROM tail)
QUALIFY row_number() OVER (PARTITION BY {fact_key} ORDER BY commit_n DESC) = 1 AND fact.gone IS NULL
ORDER BY {fact_key};

-- name: patch_contexts
-- A large context is journalled by the keys that changed; the newest value of each key wins.
UPDATE axiom.contexts SET context = patched.context
FROM (
    WITH wholes AS (
        SELECT fact.run, max(n) AS n FROM (SELECT n, unnest(facts.contexts) AS fact FROM tail) GROUP BY ALL
    ), patches AS (
        SELECT p.fact.run, p.n, p.fact.context
        FROM (SELECT n, unnest(facts.context_patches) AS fact FROM tail) p
        LEFT JOIN wholes ON wholes.run = p.fact.run
        WHERE p.n > coalesce(wholes.n, 0)
    ), layers AS (
        SELECT run, 0 AS n, context FROM axiom.contexts SEMI JOIN patches USING (run)
        UNION ALL FROM patches
    ), entries AS (
        SELECT run, entry.key, arg_max_null(entry.value, n) AS value, min([n, position]) AS position
        FROM (
            SELECT run, n, unnest(entries) AS entry, generate_subscripts(entries, 1) AS position
            FROM (SELECT run, n, map_entries(context::MAP(VARCHAR, JSON)) AS entries FROM layers)
        )
        GROUP BY ALL
    )
    SELECT run, '{' || string_agg(to_json(key) || ':' || coalesce(value, 'null'), ',' ORDER BY position) || '}' AS context
    FROM entries GROUP BY run
) patched
WHERE patched.run = contexts.run;

-- name: advance
DELETE FROM axiom.journal WHERE n <= {last};
UPDATE axiom.watermark SET n = {last};
DROP TABLE tail;

-- name: tables
SELECT name, key, list(column_name ORDER BY column_index), list(data_type ORDER BY column_index)
FROM axiom.folds
JOIN duckdb_columns() ON schema_name = 'axiom' AND table_name = name
GROUP BY name, key;

-- name: positions
SELECT n, coalesce((SELECT max(n) FROM axiom.journal), n) FROM axiom.watermark;

-- name: forget_receipts
-- A command is sent again within seconds of a takeover, so a day is ample.
DELETE FROM axiom.receipts WHERE created_at < (SELECT max(created_at) - 86400000000 FROM axiom.receipts);
