-- Instances of schema version 2 go on running during an upgrade. They have prepared SELECT * on
-- boards, board_periods and jobs, so those tables get no new column.

CREATE TABLE weekboard.job_attempts (
    job_id bigint PRIMARY KEY REFERENCES weekboard.jobs,
    -- In a row, at the period under way.
    failures integer NOT NULL DEFAULT 0,
    retry_at timestamptz,
    cancelled boolean NOT NULL DEFAULT false
);

-- A migration that older binaries can work beside says so here. Any other makes them go unready.
CREATE TABLE weekboard.compatible_migrations (
    version bigint PRIMARY KEY,
    -- The oldest schema version whose binaries it leaves working.
    oldest_binary bigint NOT NULL
);

-- What every command reads first. Any role that may use the schema can, so that analysts can export.
CREATE VIEW weekboard._migrations AS
SELECT version, checksum, coalesce(oldest_binary, version) AS oldest_binary
FROM weekboard.migrations LEFT JOIN weekboard.compatible_migrations USING (version);

CREATE VIEW weekboard._boards AS
SELECT id, name, settings, hears_from AS first_version, kept_from FROM weekboard.boards WHERE name IS NOT NULL;

COMMENT ON VIEW weekboard._migrations IS 'Private to Weekboard.';
COMMENT ON VIEW weekboard._boards IS 'Private to Weekboard.';
GRANT SELECT ON weekboard._migrations TO PUBLIC;
GRANT SELECT ON weekboard._boards TO PUBLIC;
