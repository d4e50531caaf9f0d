-- What every command reads first. Any role that may use the schema can, so that analysts can export.
CREATE OR REPLACE VIEW weekboard._migrations AS
SELECT version, checksum, coalesce(oldest_binary, version) AS oldest_binary
FROM weekboard.migrations LEFT JOIN weekboard.compatible_migrations USING (version);

COMMENT ON VIEW weekboard._migrations IS 'Private to Weekboard.';
