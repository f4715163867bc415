INSERT INTO axiom.folds VALUES
    ('event_files', ['reading', 'path']), ('quarantines', ['kind', 'name']), ('reports', []),
    ('wait_outputs', ['n']), ('warnings', []);
ALTER TABLE axiom.run_starts ADD COLUMN rules INTEGER;
CREATE TABLE axiom.warnings (
    n BIGINT, run BIGINT, step_n BIGINT, schedule VARCHAR, due_at BIGINT, message VARCHAR, recorded_at BIGINT
);
CREATE TABLE axiom.reports (n BIGINT, run BIGINT, title VARCHAR, file JSON, created_at BIGINT);
CREATE TABLE axiom.properties (name VARCHAR, value JSON);
CREATE TABLE axiom.event_files (
    n BIGINT, reading VARCHAR, path VARCHAR, relative_path VARCHAR, identity VARCHAR, stamp VARCHAR,
    row_count BIGINT, rows_digest VARCHAR, first_row VARCHAR, last_row VARCHAR, byte_count BIGINT,
    bytes_digest VARCHAR, released_rows BIGINT, read_at BIGINT
);
CREATE TABLE axiom.quarantines (kind VARCHAR, name VARCHAR, suspects JSON, guilty JSON, is_open BOOLEAN);
CREATE TABLE axiom.wait_outputs (n BIGINT, output JSON);
