CREATE OR REPLACE VIEW weekboard.dead_letters AS
SELECT * FROM (
    SELECT topic, partition, "offset", rejected_at, cause, payload FROM weekboard.rejected_records
) read_only;

COMMENT ON VIEW weekboard.dead_letters IS
    'Kafka records that were not valid events, with their position and the cause.';
