INSERT INTO axiom.folds VALUES ('reports', []), ('warnings', []);
ALTER TABLE axiom.run_starts ADD COLUMN rules INTEGER;
CREATE TABLE axiom.warnings (
    n BIGINT, run BIGINT, step_n BIGINT, schedule VARCHAR, due_at BIGINT, message VARCHAR, recorded_at BIGINT
);
CREATE TABLE axiom.reports (n BIGINT, run BIGINT, title VARCHAR, file JSON, created_at BIGINT);
CREATE TABLE axiom.properties (name VARCHAR, value JSON);
