-- Every command reads it, so any role that may use the schema can.
CREATE OR REPLACE VIEW weekboard._test_clock AS SELECT clock_offset FROM weekboard.installation;

COMMENT ON VIEW weekboard._test_clock IS 'Private to Weekboard.';
GRANT SELECT ON weekboard._test_clock TO PUBLIC;
